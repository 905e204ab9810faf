package main

import (
	"compress/gzip"
	"errors"
	"io"
	"os"
	"strings"
	"time"
)

func runGzip(c *call) {
	c.parse("d|decompress c|stdout k|keep f|force t|test n|no-name q|quiet level|#:")
	for in := range c.inputs() {
		switch {
		case c.has("t"):
			c.ok(in.name, gunzip(io.Discard, in))
		case c.has("c") || c.name == "zcat" || in.name == "-":
			c.ok(in.name, c.convertGzip(c, in))
		default:
			c.ok(in.name, c.replaceByGzip(in))
		}
	}
}

func (c *call) unpacks() bool { return c.has("d") || c.name != "gzip" }

func (c *call) convertGzip(w io.Writer, r io.Reader) error {
	if c.unpacks() {
		return gunzip(w, r)
	}
	z, err := gzip.NewWriterLevel(w, c.count("level", 6))
	if err != nil {
		return err
	}
	_, err = io.Copy(z, r)
	return errors.Join(err, z.Close())
}

func gunzip(w io.Writer, r io.Reader) error {
	z, err := gzip.NewReader(r)
	if err == nil {
		_, err = io.Copy(w, z)
	}
	return err
}

func (c *call) replaceByGzip(in *input) error {
	from := c.path(in.name)
	to := from + ".gz"
	if base, ok := strings.CutSuffix(from, ".tgz"); c.unpacks() && ok {
		to = base + ".tar"
	} else if c.unpacks() {
		if to, ok = strings.CutSuffix(from, ".gz"); !ok {
			return errors.New("the name does not end in .gz; use -c")
		}
	}
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|choose(c.has("f"), os.O_TRUNC, os.O_EXCL), info.Mode())
	if err != nil {
		return errors.New("cannot make " + to + ": " + reason(err))
	}
	if err := errors.Join(c.convertGzip(f, in), f.Close(), os.Chtimes(to, time.Time{}, info.ModTime())); err != nil {
		return errors.Join(err, os.Remove(to))
	} else if c.has("k") {
		return nil
	}
	return os.Remove(from)
}
