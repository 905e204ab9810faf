package egress

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"bailey/packages/action"
	"bailey/packages/job"
)

// FuzzRequest checks that whatever is accepted is written as exactly one request, the same one.
func FuzzRequest(f *testing.F) {
	f.Add("GET /a?b HTTP/1.1\r\nHost: a.test\r\nX: 1\r\n 2\r\nConnection: y\r\nY: 3\r\n\r\n")
	f.Add("POST http://a.test/git-upload-pack HTTP/1.1\r\nTransfer-Encoding: chunked\r\nTrailer: Z\r\n\r\n")
	f.Add("GET a:http://other.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		req, err := http.ReadRequest(bufio.NewReader(strings.NewReader(text)))
		if err != nil || req.Method == http.MethodConnect {
			return
		}
		if _, err := normalize(req, route{Site: action.Site{Target: action.Target{Host: "a.test", Port: 80}}}); err != nil {
			return
		}
		written := bufio.NewReader(bytes.NewReader(append(appendRequest(nil, req, " HTTP/1.1", "\r\n"), "\r\n"...)))
		again, err := http.ReadRequest(written)
		if err != nil || written.Buffered() > 0 || again.ContentLength != 0 || again.Host != "a.test" || again.RequestURI != req.RequestURI {
			t.Fatalf("%q became %+v, %v", text, again, err)
		}
	})
}

func FuzzFrames(f *testing.F) {
	f.Add([]byte("\x81\x82abcdef\x89\x00\x02\x7e\x00\x01x\x80\x7f\x00\x00\x00\x00\x00\x00\x00\x01y"))
	f.Fuzz(func(t *testing.T, data []byte) {
		frames := frameReader{in: bytes.NewReader(data)}
		for f, err := frames.next(); err == nil; f, err = frames.next() {
			var wire bytes.Buffer
			writeErr := writeFrame(&wire, f, true)
			again, err := (&frameReader{in: &wire}).next()
			if writeErr != nil || err != nil || wire.Len() > 0 || fmt.Sprint(again) != fmt.Sprint(f) {
				t.Fatalf("%v became %v, %v", f, again, err)
			}
		}
	})
}

func FuzzDNS(f *testing.F) {
	f.Add([]byte("\x00\x07\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x01a\x04test\x00\x00\x01\x00\x01"))
	f.Fuzz(func(t *testing.T, query []byte) {
		var n names
		packed, err := n.answer(query)
		if err != nil {
			return
		}
		var reply dnsmessage.Message
		if err := reply.Unpack(packed); err != nil || len(reply.Answers) != len(n.hosts) {
			t.Fatalf("%v, %v", reply, err)
		}
	})
}

func FuzzFirstBytes(f *testing.F) {
	for _, seed := range []string{"\r\nGET / HTTP/1.1\r\n", "PRI * HTTP/2.0", "0009want 0000", "PING\nhttp/"} {
		f.Add([]byte(seed), uint(3))
	}
	f.Fuzz(func(t *testing.T, data []byte, cut uint) {
		in := bufio.NewReader(bytes.NewReader(data))
		if recognize(in); in.Buffered() != min(len(data), in.Size()) {
			t.Fatal("recognizing took bytes")
		}
		var whole, parts firstLine
		if at := cut % uint(len(data)+1); whole.isHTTP(data) != (parts.isHTTP(data[:at]) || parts.isHTTP(data[at:])) {
			t.Fatalf("a cut at %d hides HTTP", at)
		}
		if holdsGitFetch(data, "") && holdsGitFetch(append(data, 'x'), "") {
			t.Fatal("a fetch with more after it is taken for one")
		}
	})
}

func TestNamesAreBoundedAndDistinct(t *testing.T) {
	var n names
	for i := range maxNames + 100 {
		host := fmt.Sprint(i, ".test")
		addr := n.address(host)
		if known := n.host(addr); !job.MadeUp.Contains(addr) || addr == job.Resolver || (known == host) != (i < maxNames) || known != host && known != "" {
			t.Fatalf("%s has %s, which means %q", host, addr, known)
		}
	}
}
