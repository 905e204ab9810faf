package gateway

import (
	"fmt"
	"io"
	"net/http"
	"time"

	"bailey/packages/api"
	"bailey/packages/ipc"
)

// maxHooks bounds the bodies that strangers can have the gateway hold at once.
const maxHooks = 8

// hooks returns what takes a webhook's call. Its secret address is all the login that it has.
func (g *Gateway) hooks() http.HandlerFunc {
	places := make(chan struct{}, maxHooks)
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case places <- struct{}{}:
			defer func() { <-places }()
		default:
			ipc.WriteError(w, http.StatusTooManyRequests, ipc.Errorf(api.CodeHookFull, "too many calls at once: try again"))
			return
		}
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(argumentTimeout)) // every listener's connections take one
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, api.MaxHook))
		if err != nil {
			ipc.WriteError(w, http.StatusRequestEntityTooLarge, fmt.Errorf("read the body, which may have %d MiB: %w", api.MaxHook>>20, err))
			return
		}
		_, err = api.HookPost.Do(r.Context(), g.Services, api.Hook{Secret: r.PathValue("secret"), Body: string(body)})
		switch {
		case err == nil:
			w.WriteHeader(http.StatusAccepted)
		case ipc.Code(err) == api.CodeNoHook:
			ipc.WriteError(w, http.StatusNotFound, err)
		case ipc.Code(err) == api.CodeHookFull:
			ipc.WriteError(w, http.StatusTooManyRequests, err)
		default:
			ipc.WriteError(w, http.StatusServiceUnavailable, ipc.Errorf(ipc.Unavailable, "it was not taken: try again"))
		}
	}
}
