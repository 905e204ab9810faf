package logins

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base32"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Code returns the one-time code (RFC 6238) of an otpauth://totp address, or of a bare secret.
func Code(totp string, now time.Time) (string, error) {
	q := url.Values{"secret": {totp}}
	if u, err := url.Parse(totp); err == nil && u.Scheme == "otpauth" && u.Host == "totp" {
		q = u.Query()
	}
	secret := strings.ToUpper(strings.NewReplacer(" ", "", "=", "").Replace(q.Get("secret")))
	key, err := base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(secret)
	digits, _ := strconv.Atoi(cmp.Or(q.Get("digits"), "6"))              // checked below
	period, _ := strconv.ParseInt(cmp.Or(q.Get("period"), "30"), 10, 64) // likewise
	algorithm := map[string]func() hash.Hash{"": sha1.New, "SHA1": sha1.New, "SHA256": sha256.New, "SHA512": sha512.New}[strings.ToUpper(q.Get("algorithm"))]
	if err != nil || len(key) == 0 || digits < 6 || digits > 8 || period < 1 || algorithm == nil {
		return "", errors.New("its TOTP must be an otpauth://totp address, or the secret in one")
	}
	mac := hmac.New(algorithm, key)
	mac.Write(binary.BigEndian.AppendUint64(nil, uint64(now.Unix()/period)))
	sum := mac.Sum(nil)
	code := fmt.Sprintf("%010d", binary.BigEndian.Uint32(sum[sum[len(sum)-1]&15:])&(1<<31-1))
	return code[len(code)-digits:], nil
}
