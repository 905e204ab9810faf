// Package api declares every call of the appliance, a file a topic. Who may
// make a call is in the table of the service that answers it. The owner makes
// the calls that are open to the gateway.
package api

// Error codes on which callers branch.
const (
	CodeLocked  = "locked"   // the volume is not open yet
	CodeRefused = "refused"  // Sentinel or the owner said no
	CodeNoModel = "no-model" // the owner has not set a model
	CodeTooLong = "too-long" // the prompt does not fit the model
)
