// Package probe checks that an address leads to this appliance's app, and that
// what stands between them lets logins, uploads and streams through.
package probe

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"bailey/packages/api"
)

// Prefix begins each address's Probe. The rest is a secret.
const Prefix = "/probe/"

const (
	upload   = 2 << 20 // more than nginx takes by default
	patience = 20 * time.Second
	login    = "Bearer probe"
)

// reply is one that a server which only echoes cannot give.
func reply(path, authorization string, size int64) string {
	return fmt.Sprintf("%x\n", sha256.Sum256(fmt.Append(nil, path, authorization, size)))
}

// Answer sends one line and holds the reply open, as a chat's stream does.
func Answer(w http.ResponseWriter, r *http.Request) {
	size, _ := io.Copy(io.Discard, io.LimitReader(r.Body, upload+1)) // a cut shows in the reply
	_, _ = io.WriteString(w, reply(r.URL.Path, r.Header.Get("Authorization"), size))
	_ = http.NewResponseController(w).Flush() // the caller may be gone
	select {
	case <-r.Context().Done():
	case <-time.After(2 * patience):
	}
}

// Check returns what is wrong with a as client sees it, and what to do.
func Check(ctx context.Context, client *http.Client, a api.AppAddress) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.URL+a.Probe, bytes.NewReader(make([]byte, upload)))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", login)
	resp, err := client.Transport.RoundTrip(req)
	if errors.As(err, new(x509.UnknownAuthorityError)) || errors.As(err, new(x509.HostnameError)) || errors.As(err, new(x509.CertificateInvalidError)) {
		return fmt.Errorf("a phone would not trust its certificate: give the proxy one for this name, or let the appliance get one by ACME (%w)", err)
	} else if err != nil {
		return fmt.Errorf("it gave no answer: check the name, and that the proxy runs and does not hold replies back (%w)", err)
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
	case http.StatusRequestEntityTooLarge:
		return errors.New("the proxy refuses uploads: lift its limit, in nginx with `client_max_body_size 0`")
	default:
		return fmt.Errorf("it answers with status %d: have the proxy pass every path on to this appliance, with no login of its own", resp.StatusCode)
	}
	line, err := bufio.NewReader(io.LimitReader(resp.Body, 1<<10)).ReadString('\n')
	switch {
	case err != nil && ctx.Err() != nil:
		return errors.New("the proxy holds replies back, so chats would not stream: turn its buffering off")
	case line == reply(a.Probe, "", upload):
		return errors.New("the proxy drops the Authorization header, so nobody could log in: have it pass that on")
	case line != reply(a.Probe, login, upload):
		return errors.New("something other than this appliance answers there: check where the proxy points")
	}
	return nil
}
