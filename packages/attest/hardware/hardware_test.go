package hardware

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	snpabi "github.com/google/go-sev-guest/abi"
	snpsamples "github.com/google/go-sev-guest/verify/testdata"
	"github.com/google/go-sev-guest/verify/trust"
	tdxmocks "github.com/google/go-tdx-guest/testing"
	tdxsamples "github.com/google/go-tdx-guest/testing/testdata"
	"github.com/google/uuid"

	"bailey/packages/api"
)

// makers stands in for AMD's and Intel's services, with the answers that the libraries ship.
type makers struct{}

func (makers) RoundTrip(r *http.Request) (*http.Response, error) {
	header, body, err := tdxmocks.TestGetter.Get(r.URL.String())
	switch {
	case r.URL.Path == "/vcek/v1/Milan/cert_chain":
		body, err = trust.AskArkMilanVcekBytes, nil
	case strings.HasPrefix(r.URL.Path, "/vcek/v1/Milan/3ac3fe21"):
		body, err = snpsamples.VcekBytes, nil
	}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(bytes.NewReader(body))}, err
}

var verifier = Verifier{Now: time.Date(2023, time.July, 1, 1, 0, 0, 0, time.UTC), Client: &http.Client{Transport: makers{}}}

type sample struct {
	api.Report
	dataAt, signed int    // where its 64 bytes are, and how many bytes its signature covers
	doubt          string // the samples are old, and AMD's allows debugging
}

func (s sample) data() []byte { return s.Report.Report[s.dataAt:][:64] }

func samples() map[string]sample {
	table := snpabi.CertTable{Entries: []snpabi.CertTableEntry{{GUID: uuid.MustParse(snpabi.VcekGUID), RawCert: snpsamples.VcekBytes}}}
	snp := snpsamples.AttestationBytes[:snpabi.ReportSize]
	return map[string]sample{
		"SNP with the host's certificate": {api.Report{Provider: "sev_guest", Report: snp, Certificates: table.Marshal()}, 0x50, 0x2a0, debuggable},
		"SNP with AMD's service":          {api.Report{Provider: "sev_guest", Report: snp}, 0x50, 0x2a0, "AMD has not confirmed"},
		"TDX":                             {api.Report{Provider: "tdx_guest", Report: tdxsamples.RawQuote}, 568, 632, "no matching TCB level"},
	}
}

func TestTheLibrariesSamplesAreAccepted(t *testing.T) {
	for name, s := range samples() {
		c, err := verifier.Verify(t.Context(), &s.Report, s.data())
		if err != nil || len(c.Launch) != 96 || !strings.Contains(strings.Join(c.Doubts, "\n"), s.doubt) {
			t.Errorf("%s: %+v, %v", name, c, err)
		}
	}
}

func TestAlteredReportsAreRejected(t *testing.T) {
	for name, s := range samples() {
		for _, at := range []int{0, 10, 0x92, 200, s.dataAt, s.signed - 1, s.signed + 8} {
			altered := s
			altered.Report.Report = slices.Clone(s.Report.Report)
			altered.Report.Report[at] ^= 8
			if _, err := verifier.Verify(t.Context(), &altered.Report, altered.data()); err == nil {
				t.Errorf("%s: accepted with byte %d changed", name, at)
			}
		}
		if _, err := verifier.Verify(t.Context(), &s.Report, bytes.Repeat([]byte{9}, 64)); !errors.Is(err, ErrBinding) {
			t.Errorf("%s, on another connection: %v", name, err)
		}
		late := verifier
		late.Now = late.Now.AddDate(30, 0, 0)
		if _, err := late.Verify(t.Context(), &s.Report, s.data()); err == nil {
			t.Errorf("%s: accepted after its certificate has run out", name)
		}
	}
}

func TestTheVerifiersPrintNothing(t *testing.T) {
	out, err := exec.Command(os.Args[0], "-test.run=TestTheLibrariesSamplesAreAccepted").Output()
	if err != nil || bytes.Contains(out, []byte("WARN")) {
		t.Errorf("%v: %s", err, out)
	}
}

func FuzzVerify(f *testing.F) {
	for _, s := range samples() {
		f.Add(s.Provider, s.Report.Report, s.Certificates)
		f.Add(s.Provider, s.Report.Report[:700], s.Certificates)
	}
	f.Fuzz(func(t *testing.T, provider string, report, certificates []byte) {
		if _, err := verifier.Verify(t.Context(), &api.Report{Provider: provider, Report: report, Certificates: certificates}, bytes.Repeat([]byte{9}, 64)); err == nil {
			t.Error("accepted for data that no processor signed")
		}
	})
}
