package gateway

import (
	"fmt"
	"net/http"

	"bailey/packages/api"
	"bailey/packages/gateway/courier"
	"bailey/packages/ipc"
)

// hook takes a webhook's call. Its secret address is all the login that it has.
func (g *Gateway) hook(w http.ResponseWriter, r *http.Request) {
	body, ok := readHook(w, r, api.MaxHook)
	if !ok {
		return
	}
	_, err := api.HookPost.Do(r.Context(), g.Services, api.Hook{Secret: r.PathValue("secret"), Body: string(body)})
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

func (s *state) whatsAppHook(w http.ResponseWriter, r *http.Request) {
	if body, ok := readHook(w, r, courier.MaxHook); ok {
		s.courier.WhatsAppHook(w, r, body)
	}
}

func readHook(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, bool) {
	body, err := readBody(w, r, limit)
	if err != nil {
		ipc.WriteError(w, http.StatusRequestEntityTooLarge, fmt.Errorf("read the body, which may have %d MiB: %w", limit>>20, err))
	}
	return body, err == nil
}
