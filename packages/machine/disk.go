package machine

import (
	"strconv"
	"time"
)

// The names of the disk's partitions, by which the supervisor finds them.
const (
	BootPartition   = "bailey-esp"
	KeysPartition   = "bailey-keys"
	VolumePartition = "bailey-volume"
)

// What the image builder leaves for the supervisor and the gateway.
const (
	ModulesDir   = "/lib/modules"             // every file is loaded, in the order of their names
	DriversDir   = "/lib/drivers"             // modules that are loaded only for hardware that is present
	DriversIndex = DriversDir + "/index.json" // an array of Driver
	VersionFile  = "/etc/bailey/version"
	ReleasedFile = "/etc/bailey/released" // in seconds since 1970; 0 if that is not known
	FlagsDir     = "/etc/bailey/flags"    // for a program's name, its arguments as a JSON array
	ResolvConfIn = "/etc/network"         // the folder in which the DHCP client writes resolv.conf
)

// A Driver serves the devices whose modalias matches one of its patterns.
type Driver struct {
	Aliases []string
	Files   []string // in DriversDir, in the order of loading
}

// What the supervisor prints on the console, for whoever started the machine.
const (
	ConsoleOnline = "the network is up"
	ConsoleFailed = "the machine cannot start"
)

// ParseReleased reads the text of ReleasedFile. The time is zero if it is not known.
func ParseReleased(text string) time.Time {
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil && seconds > 0 {
		return time.Unix(seconds, 0).UTC()
	}
	return time.Time{}
}
