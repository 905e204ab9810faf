// Package applets names the toolbox's commands, for whoever links them.
package applets

// Names lists every applet, sorted.
var Names = []string{
	"[", "awk", "base64", "basename", "bash", "cat", "chmod", "cmp", "comm", "cp", "cut", "date", "dd", "df", "diff",
	"dirname", "du", "echo", "egrep", "env", "false", "fetch", "fgrep", "find", "grep", "gunzip", "gzip", "head", "id",
	"jq", "kill", "ln", "ls", "md5sum", "mkdir", "mktemp", "mv", "nl", "od", "paste", "printenv", "printf", "ps", "pwd",
	"readlink", "realpath", "rev", "rm", "rmdir", "sed", "seq", "sh", "sha1sum", "sha256sum", "sha512sum", "sleep",
	"sort", "stat", "tac", "tail", "tar", "tee", "test", "timeout", "touch", "tr", "true", "truncate", "uname", "uniq",
	"unzip", "wc", "which", "whoami", "xargs", "yes", "zcat",
}
