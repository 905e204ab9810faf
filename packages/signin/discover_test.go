package signin

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestARemoteServerCannotPointAtPlainAddresses(t *testing.T) {
	local := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the owner's own port was reached") }))
	defer local.Close()
	remote := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+local.URL+`"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer remote.Close()
	defer func(old http.RoundTripper) { http.DefaultTransport = old }(http.DefaultTransport)
	http.DefaultTransport = remote.Client().Transport
	for _, address := range []string{remote.URL, "http://plain.test/mcp"} {
		if _, err := Discover(t.Context(), address, ""); err == nil || !strings.Contains(err.Error(), "an https:// address") {
			t.Errorf("%s: %v", address, err)
		}
	}
}
