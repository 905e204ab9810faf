package s3

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	partSize = 8 << 20
	maxParts = 10000
)

// Put stores all of r, or nothing. It holds two parts in memory.
func (f *Folder) Put(ctx context.Context, name string, r io.Reader) error {
	var first bytes.Buffer
	if more, err := readPart(&first, r); err != nil {
		return err
	} else if !more {
		_, err := f.call(ctx, http.MethodPut, name, nil, first.Bytes(), nil)
		return err
	}
	var begun struct {
		ID string `xml:"UploadId"`
	}
	if _, err := f.call(ctx, http.MethodPost, name, url.Values{"uploads": {""}}, nil, &begun); err != nil {
		return err
	}
	u := upload{f, name, begun.ID}
	err := u.fill(ctx, first.Bytes(), r)
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		_, _ = f.try(ctx, http.MethodDelete, name, url.Values{"uploadId": {u.id}}, nil, nil) // the first error is the one to tell
	}
	return err
}

// readPart tells an end from a cut, which io.ReadFull does not.
func readPart(part *bytes.Buffer, r io.Reader) (more bool, err error) {
	part.Reset()
	part.Grow(partSize + bytes.MinRead)
	n, err := part.ReadFrom(io.LimitReader(r, partSize))
	return n == partSize, err
}

type upload struct {
	*Folder
	name, id string
}

type part struct {
	PartNumber int
	ETag       string
}

// fill sends the first part last. It holds the backup's key, so the parts that a
// power cut leaves with the server, where no forgetting reaches them, are noise.
func (u upload) fill(ctx context.Context, first []byte, rest io.Reader) (err error) {
	parts := make([]part, 1)
	var next bytes.Buffer
	for more := true; more; {
		if more, err = readPart(&next, rest); err != nil {
			return err
		} else if next.Len() == 0 {
			break
		}
		p, err := u.part(ctx, len(parts)+1, next.Bytes())
		if err != nil {
			return err
		}
		parts = append(parts, p)
	}
	if parts[0], err = u.part(ctx, 1, first); err != nil {
		return err
	}
	list, err := xml.Marshal(struct {
		XMLName xml.Name `xml:"CompleteMultipartUpload"`
		Part    []part
	}{Part: parts})
	if err != nil {
		return err
	}
	var done struct { // a failure can come under status 200, as another element
		XMLName xml.Name `xml:"CompleteMultipartUploadResult"`
	}
	_, err = u.call(ctx, http.MethodPost, u.name, url.Values{"uploadId": {u.id}}, list, &done)
	return err
}

func (u upload) part(ctx context.Context, number int, data []byte) (part, error) {
	if number > maxParts {
		return part{}, fmt.Errorf("a backup to S3 may have %d GiB: use `bailey backup FILE`", maxParts*partSize>>30)
	}
	header, err := u.call(ctx, http.MethodPut, u.name, url.Values{"uploadId": {u.id}, "partNumber": {strconv.Itoa(number)}}, data, nil)
	if err == nil && header.Get("ETag") == "" {
		err = errors.New("the storage did not confirm a part of the backup")
	}
	return part{number, header.Get("ETag")}, err
}
