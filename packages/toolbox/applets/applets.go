// Package applets names the toolbox's commands, for whoever links them.
package applets

// Names lists every applet, sorted.
var Names = []string{
	"[", "cat", "echo", "env", "false", "fetch", "head", "printenv", "pwd", "sh", "sleep", "tail", "tee", "test", "true", "wc",
}
