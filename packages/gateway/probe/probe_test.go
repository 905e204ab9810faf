package probe

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"bailey/packages/api"
)

// buffering is a proxy that passes a reply's header on, and waits for the end of its body.
type buffering struct{}

func (buffering) RoundTrip(r *http.Request) (*http.Response, error) {
	body, w := io.Pipe()
	context.AfterFunc(r.Context(), func() { w.CloseWithError(r.Context().Err()) })
	return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
}

func TestProxyThatHoldsStreamsBackIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := Check(t.Context(), &http.Client{Transport: buffering{}}, api.AppAddress{URL: "https://bailey.test", Probe: Prefix + "x"})
		if err == nil || !strings.Contains(err.Error(), "buffering") {
			t.Error(err)
		}
	})
}
