package s3

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// sign adds Signature Version 4 to a request whose path and query are in canonical form.
func (f *Folder) sign(req *http.Request, body []byte, now time.Time) {
	const algorithm, signed = "AWS4-HMAC-SHA256", "host;x-amz-content-sha256;x-amz-date"
	stamp, content := now.UTC().Format("20060102T150405Z"), fmt.Sprintf("%x", sha256.Sum256(body))
	canonical := fmt.Sprintf("%s\n%s\n%s\nhost:%s\nx-amz-content-sha256:%s\nx-amz-date:%s\n\n%s\n%[5]s",
		req.Method, req.URL.EscapedPath(), req.URL.RawQuery, req.Host, content, stamp, signed)
	steps := []string{stamp[:8], f.region, "s3", "aws4_request"}
	scope := strings.Join(steps, "/")
	key := []byte("AWS4" + f.secret)
	for _, step := range append(steps, fmt.Sprintf("%s\n%s\n%s\n%x", algorithm, stamp, scope, sha256.Sum256([]byte(canonical)))) {
		h := hmac.New(sha256.New, key)
		h.Write([]byte(step))
		key = h.Sum(nil)
	}
	req.Header.Set("X-Amz-Date", stamp)
	req.Header.Set("X-Amz-Content-Sha256", content)
	req.Header.Set("Authorization", fmt.Sprintf("%s Credential=%s/%s, SignedHeaders=%s, Signature=%x", algorithm, f.keyID, scope, signed, key))
}
