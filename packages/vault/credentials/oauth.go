package credentials

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"golang.org/x/oauth2"

	"bailey/packages/ipc"
)

const (
	refreshTime = time.Minute
	retryTime   = 10 * time.Second // so that a job cannot get the owner locked out
	assumedLife = time.Hour        // of a token that comes without one
)

// refresh gets a new access token if the named credential needs one. Callers
// share one exchange, which outlives them: the server may already have
// rotated the refresh token, and only its reply holds the next.
func (s *Store) refresh(_ context.Context, name string) (ipc.None, error) {
	_, err, _ := s.refreshes.Do(name, func() (any, error) {
		r := s.current()[name]
		if !r.Stale() {
			return nil, nil
		}
		if failure, ok := s.failures.Load(r.RefreshToken); ok {
			return nil, fmt.Errorf("%s", failure)
		}
		token, err := s.exchange(r)
		if err != nil {
			s.failures.Store(r.RefreshToken, err)
			time.AfterFunc(retryTime, func() { s.failures.Delete(r.RefreshToken) })
			return nil, err
		}
		return nil, s.keep(r, token)
	})
	return ipc.None{}, err
}

func (s *Store) exchange(r record) (*oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(context.WithValue(context.Background(), oauth2.HTTPClient, s.web), refreshTime)
	defer cancel()
	config := oauth2.Config{ClientID: r.OAuth.ClientID, ClientSecret: r.OAuth.ClientSecret, Endpoint: oauth2.Endpoint{TokenURL: r.TokenURL}}
	token, err := config.TokenSource(ctx, &oauth2.Token{RefreshToken: r.RefreshToken}).Token()
	if err == nil {
		return token, nil
	}
	// The error goes to a job, so it quotes nothing that the server said.
	why := "it gave no token"
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		why = fmt.Sprint("it answered with status ", refused.Response.StatusCode)
	} else if _, ok := errors.AsType[*url.Error](err); ok {
		why = "it could not be reached over verified TLS"
	}
	return nil, fmt.Errorf("the token server did not renew the secret %s: %s. If that goes on, the owner must run `bailey secret add` again", r.Name, why)
}

// keep stores what the exchange of old's refresh token gave.
func (s *Store) keep(old record, token *oauth2.Token) error {
	unusable := checkValue(token.AccessToken)
	err := s.change(func(all map[string]record) error {
		r := all[old.Name]
		if r.RefreshToken != old.RefreshToken {
			return fmt.Errorf("the owner has just changed the secret %s: try again", old.Name)
		}
		r.RefreshToken = cmp.Or(token.RefreshToken, r.RefreshToken)
		if unusable == nil {
			life := assumedLife
			if !token.Expiry.IsZero() {
				life = time.Until(token.Expiry)
			}
			r.Former, r.Value, r.Renewal = r.retired(), token.AccessToken, time.Now().Add(life*9/10)
		}
		all[r.Name] = r
		return nil
	})
	return errors.Join(err, unusable)
}
