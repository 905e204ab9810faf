//go:build !linux

package image

import (
	"errors"
	"os"
)

var errNoFlash = errors.New("flashing needs Linux: run `bailey image disk --pc bailey.img`, and write that file with a program such as balenaEtcher")

// OpenDrive works only on Linux.
func OpenDrive(string) (*Drive, error) { return nil, errNoFlash }

func dropCache(*os.File) error { return errNoFlash }
