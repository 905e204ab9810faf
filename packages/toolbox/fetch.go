package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strconv"
	"strings"
	"time"
)

// fetch's statuses are curl's.
const (
	fetchBadURL   = 3
	fetchNoAnswer = 7
	fetchCut      = 18
	fetchRefused  = 22
	fetchTimedOut = 28
)

func fetch(c *call) {
	c.trouble = 2
	c.parse("X|request: H|header: d|data|data-binary|data-ascii: data-raw: data-urlencode: json: F|form: T|upload-file: " +
		"G|get I|head i|include o|output: O|remote-name u|user: A|user-agent: e|referer: b|cookie: w|write-out: m|max-time: url: " +
		"s|silent S|show-error L|location f|fail|fail-with-body N|no-buffer g|globoff compressed no-progress-meter connect-timeout:")
	c.args = append(c.args, c.values("url")...)
	c.need(1, 1)
	req := c.request()
	// A request may wait hours at a card, so only the user sets a limit. A new
	// connection for each request keeps net/http from ever sending one again.
	client := &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true},
		Timeout:       c.duration(c.value("m", "0")),
		CheckRedirect: c.checkRedirect,
	}
	resp, err := client.Do(req)
	c.fetched(fetchNoAnswer, err)
	defer resp.Body.Close()
	c.receive(resp)
	c.print(strings.NewReplacer(`\n`, "\n", `\t`, "\t",
		"%{http_code}", strconv.Itoa(resp.StatusCode), "%{response_code}", strconv.Itoa(resp.StatusCode),
		"%{url_effective}", resp.Request.URL.String(), "%{content_type}", resp.Header.Get("Content-Type"),
	).Replace(c.value("w", "")))
	if resp.StatusCode >= http.StatusBadRequest {
		c.trouble = fetchRefused
		c.warn("%s", resp.Status)
	}
}

// checkRedirect keeps credentials from another port too; net/http looks only at the name.
func (c *call) checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > 20 {
		return errors.New("more than 20 redirects")
	}
	if req.URL.Host != via[0].URL.Host || req.URL.Scheme != via[0].URL.Scheme {
		req.Header.Del("Authorization")
		req.Header.Del("Cookie")
	}
	if !c.has("e") {
		req.Header.Del("Referer")
	}
	return nil
}

func (c *call) fetched(status int, err error) {
	if err != nil {
		c.trouble = choose(os.IsTimeout(err), fetchTimedOut, status)
		c.fatal("%v", err)
	}
}

func (c *call) request() *http.Request {
	address := c.args[0]
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	req, err := http.NewRequestWithContext(c.ctx, choose(c.has("I"), http.MethodHead, http.MethodGet), address, nil)
	c.fetched(fetchBadURL, err)
	req.URL.RawQuery = strings.ReplaceAll(req.URL.RawQuery, " ", "%20")
	req.Header.Set("User-Agent", c.value("A", "fetch"))
	req.Header.Set("Accept", choose(c.has("json"), "application/json", "*/*"))
	c.setBody(req)
	req.Method = c.value("X", req.Method)
	if user, password, _ := strings.Cut(c.value("u", ""), ":"); c.has("u") {
		req.SetBasicAuth(user, password)
	}
	given := http.Header{"Referer": c.values("e"), "Cookie": c.values("b")}
	for _, line := range c.values("H") {
		name, value, ok := strings.Cut(line, ":")
		if !ok {
			c.fatal("write the header %q as 'Name: value'", line)
		}
		given.Add(name, strings.TrimSpace(value))
	}
	for name, values := range given {
		if req.Header[name] = values; len(values) == 0 || values[0] == "" {
			delete(req.Header, name)
		}
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	return req
}

// receive prints the reply. A refusal's body says why, so it never goes to the file.
func (c *call) receive(resp *http.Response) {
	name := c.value("o", "-")
	if c.has("O") {
		name = c.remoteName()
	}
	if resp.StatusCode >= http.StatusBadRequest && name != "-" {
		name = "/dev/stderr"
	}
	defer c.redirect(name, os.O_TRUNC)()
	if c.has("i", "I") {
		c.printf("%s %s\r\n", resp.Proto, resp.Status)
		c.wrote(0, resp.Header.Write(c))
		c.print("\r\n")
	}
	if _, err := io.Copy(c, &input{c: c, r: resp.Body}); err != nil {
		c.fetched(choose(os.IsTimeout(err), fetchTimedOut, fetchCut), fmt.Errorf("the reply was cut short: %w", err))
	}
}

func (c *call) remoteName() string {
	u, err := url.Parse(c.args[0])
	c.fetched(fetchBadURL, err)
	name := path.Base(u.Path)
	if strings.Trim(name, "./") == "" {
		c.fatal("the address ends in no file name; use -o FILE")
	}
	return name
}

// duration reads a number of seconds, or one that ends in s, m, h or d.
func (c *call) duration(text string) time.Duration {
	number := strings.TrimRight(text, "smhd")
	unit := map[string]float64{"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}[text[len(number):]]
	n, err := strconv.ParseFloat(text, 64)
	if err == nil {
		unit = 1
	} else if n, err = strconv.ParseFloat(number, 64); err != nil || unit == 0 {
		n = -1
	}
	if !(n >= 0) {
		c.fatal("invalid time interval %q", text)
	}
	return time.Duration(min(n*unit, 1e9) * float64(time.Second))
}

func sleep(c *call) {
	c.need(1, -1)
	for _, arg := range c.args {
		c.pause(c.duration(arg))
	}
}

func (c *call) pause(d time.Duration) {
	select {
	case <-time.After(d):
	case <-c.ctx.Done():
		panic(terminated)
	}
}
