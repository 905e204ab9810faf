// Package memory measures memory: how well it finds on LoCoMo, and how fast it
// is after a simulated five years.
package memory
