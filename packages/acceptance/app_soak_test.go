//go:build soak

package acceptance

import "testing"

func TestSoakOwnerUsesTheApp(t *testing.T) { useTheApp(t, appliance(t)) }
