package main

import (
	"errors"

	"bailey/packages/ipc"
)

// connect returns a client that speaks to the owner's appliance as the owner.
func connect() (*ipc.Client, error) {
	return nil, errors.New("there is no appliance yet: start one with `bailey run`")
}
