// Package s3 is the little of Amazon's S3 protocol that backups need: one
// folder of one bucket, addressed by path, with Signature Version 4.
package s3

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"bailey/packages/api"
	"bailey/packages/clip"
)

const (
	maxReply    = 4 << 20 // of XML
	maxPages    = 100     // of a list
	tries       = 3
	requestTime = 10 * time.Minute // of all but a download
)

// A Folder holds objects.
type Folder struct {
	web                   *http.Client
	endpoint              url.URL
	bucket, prefix        string // the prefix is empty or ends in a slash
	region, keyID, secret string
}

// Open asks no server. web must follow no redirect.
func Open(web *http.Client, b api.Bucket, secret string) (*Folder, error) {
	u, err := url.Parse(b.URL)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil || u.RawQuery != "" || strings.Trim(u.Path, "/") == "" {
		return nil, errors.New("the address must look like https://HOST/BUCKET or https://HOST/BUCKET/FOLDER")
	}
	if b.KeyID == "" || secret == "" {
		return nil, errors.New("give both parts of the storage's access key: its ID and its secret")
	}
	bucket, prefix, _ := strings.Cut(path.Clean(u.Path)[1:]+"/", "/")
	return &Folder{web, url.URL{Scheme: u.Scheme, Host: u.Host}, bucket, prefix, cmp.Or(b.Region, "us-east-1"), b.KeyID, secret}, nil
}

// List returns the name and size of each object whose name starts with start.
func (f *Folder) List(ctx context.Context, start string) (all []api.KeptBackup, err error) {
	query := url.Values{"list-type": {"2"}, "prefix": {f.prefix + start}, "delimiter": {"/"}}
	for range maxPages {
		var page struct {
			XMLName  xml.Name `xml:"ListBucketResult"`
			Contents []struct {
				Key  string
				Size int64
			}
			IsTruncated           bool
			NextContinuationToken string
		}
		if _, err := f.call(ctx, http.MethodGet, "", query, nil, &page); err != nil {
			return nil, err
		}
		for _, object := range page.Contents {
			all = append(all, api.KeptBackup{Name: strings.TrimPrefix(object.Key, f.prefix), Size: object.Size})
		}
		if !page.IsTruncated {
			return all, nil
		}
		query.Set("continuation-token", page.NextContinuationToken)
	}
	return nil, errors.New("that folder holds too many objects: use one that is only for backups")
}

// Get returns an object's bytes.
func (f *Folder) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	resp, err := f.send(ctx, http.MethodGet, name, nil, nil)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

// Remove deletes an object.
func (f *Folder) Remove(ctx context.Context, name string) error {
	_, err := f.call(ctx, http.MethodDelete, name, nil, nil, nil)
	return err
}

// A refusal is the server's own word, which another try would not change.
type refusal struct{ error }

// call tries a request a few times, and decodes its reply into out if that is not nil.
func (f *Folder) call(ctx context.Context, method, name string, query url.Values, body []byte, out any) (http.Header, error) {
	for try := 1; ; try++ {
		header, err := f.try(ctx, method, name, query, body, out)
		if _, refused := errors.AsType[refusal](err); err == nil || refused || try == tries {
			return header, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(time.Duration(try) * time.Second):
		}
	}
}

func (f *Folder) try(ctx context.Context, method, name string, query url.Values, body []byte, out any) (http.Header, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	resp, err := f.send(ctx, method, name, query, body)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if out != nil {
		if err := xml.NewDecoder(io.LimitReader(resp.Body, maxReply)).Decode(out); err != nil {
			return nil, fmt.Errorf("the storage's answer is not the one that S3 gives: %w", err)
		}
	}
	return resp.Header, nil
}

// send addresses the bucket itself if name is empty.
func (f *Folder) send(ctx context.Context, method, name string, query url.Values, body []byte) (*http.Response, error) {
	u := f.endpoint
	if u.Path = "/" + f.bucket; name != "" {
		u.Path += "/" + f.prefix + name
	}
	u.RawPath, u.RawQuery = strings.ReplaceAll(spaces(url.QueryEscape(u.Path)), "%2F", "/"), spaces(query.Encode())
	req, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	f.sign(req, body, time.Now())
	resp, err := f.web.Do(req)
	if err != nil || resp.StatusCode/100 == 2 {
		return resp, err
	}
	defer resp.Body.Close()
	var said struct{ Code, Message string }
	_ = xml.NewDecoder(io.LimitReader(resp.Body, maxReply)).Decode(&said) // the status is then all that is known
	err = fmt.Errorf("the storage answered %d %s", resp.StatusCode, clip.Line(said.Code+" "+said.Message, 300))
	if resp.StatusCode < http.StatusInternalServerError && resp.StatusCode != http.StatusTooManyRequests {
		err = refusal{fmt.Errorf("%w. Check its address, its region and the access key", err)}
	}
	return nil, err
}

// spaces turns a form's escaping into that of a signature.
func spaces(escaped string) string { return strings.ReplaceAll(escaped, "+", "%20") }
