// Package app measures what an owner waits for, on a native appliance and in a real Chromium.
package app
