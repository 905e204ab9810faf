package main

import (
	"bailey/packages/ipc"
	"bailey/packages/owner"
)

// openHome returns the owner's keys and pins.
func openHome() (*owner.Home, error) {
	dir, err := owner.Dir()
	if err != nil {
		return nil, err
	}
	return owner.Open(dir)
}

// connect returns a client that speaks to the owner's appliance as the owner.
func connect() (*ipc.Client, error) {
	home, err := openHome()
	if err != nil {
		return nil, err
	}
	return home.Client(), nil
}
