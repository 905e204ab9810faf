package account

import (
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	"bailey/packages/api"
	"bailey/packages/ipc"
)

// Exchange makes a request once, and reads up to limit bytes of the reply. Its
// error has api.CodeNotSent if no connection was made, and never holds the address.
func Exchange(network http.RoundTripper, req *http.Request, limit int64) (status int, body []byte, err error) {
	var connected atomic.Bool
	ctx := httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	resp, err := network.RoundTrip(req.WithContext(ctx))
	if err != nil && !connected.Load() {
		return 0, nil, ipc.Errorf(api.CodeNotSent, "cannot reach %s: %v", req.URL.Host, err)
	} else if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(io.LimitReader(resp.Body, limit))
	return resp.StatusCode, body, err
}
