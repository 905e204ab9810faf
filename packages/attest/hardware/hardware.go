// Package hardware verifies the report of a confidential processor, AMD's
// SEV-SNP or Intel's TDX, against its maker's root certificate. Only the CLI imports it.
package hardware

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	snpabi "github.com/google/go-sev-guest/abi"
	snpverify "github.com/google/go-sev-guest/verify"
	tdxabi "github.com/google/go-tdx-guest/abi"
	tdxproto "github.com/google/go-tdx-guest/proto/tdx"
	tdxverify "github.com/google/go-tdx-guest/verify"

	"bailey/packages/api"
	_ "bailey/packages/attest/hardware/quiet" // see there
)

// A Claim is what a processor has signed for this connection.
type Claim struct {
	Kind   string `json:"kind"`   // AMD SEV-SNP or Intel TDX
	Launch string `json:"launch"` // the measurement of the firmware that the host started, in hexadecimal

	// Doubts are why the host may still be able to read the machine's memory.
	Doubts []string `json:"doubts,omitempty"`

	data []byte
}

// ErrBinding says that a genuine report was made for something else.
var ErrBinding = errors.New("the processor's report was made for another connection or another TPM: something between you and the appliance replays or relays it")

// A Verifier checks reports.
type Verifier struct {
	Now    time.Time
	Client *http.Client // for the maker's certificates and lists of what is revoked
}

// Verify checks that a genuine processor signed r, with data in it.
func (v Verifier) Verify(ctx context.Context, r *api.Report, data []byte) (c Claim, err error) {
	switch r.Provider {
	case "sev_guest":
		c, err = v.snp(ctx, r)
	case "tdx_guest":
		c, err = v.tdx(ctx, r)
	default:
		err = fmt.Errorf("%.20q is no kind that this bailey knows", r.Provider)
	}
	if err != nil {
		return Claim{}, fmt.Errorf("the processor's report is not genuine, or cannot be checked: %w", err)
	}
	if !bytes.Equal(c.data, data) {
		return Claim{}, ErrBinding
	}
	return c, nil
}

func (c *Claim) doubt(is bool, text string) {
	if is {
		c.Doubts = append(c.Doubts, text)
	}
}

const debuggable = "the host started it with debugging on"

func (v Verifier) snp(ctx context.Context, r *api.Report) (Claim, error) {
	if len(r.Report) != snpabi.ReportSize {
		return Claim{}, errors.New("it has the wrong size")
	}
	a, err := snpabi.ReportCertsToProto(slices.Concat(r.Report, r.Certificates))
	if err != nil {
		return Claim{}, err
	}
	hasKey := len(a.GetCertificateChain().GetVcekCert())+len(a.GetCertificateChain().GetVlekCert()) > 0
	options := &snpverify.Options{Now: v.Now, Getter: amdService{service{ctx, v.Client}}, DisableCertFetching: hasKey}
	if err := snpverify.SnpAttestationContext(ctx, a, options); err != nil {
		return Claim{}, err
	}
	policy, err := snpabi.ParseSnpPolicy(a.GetReport().GetPolicy())
	if err != nil {
		return Claim{}, err
	}
	c := Claim{Kind: "AMD SEV-SNP", Launch: fmt.Sprintf("%x", a.GetReport().GetMeasurement()), data: a.GetReport().GetReportData()}
	c.doubt(policy.Debug, debuggable)
	c.doubt(policy.MigrateMA, "the host may hand it to a migration agent")
	c.doubt(a.GetReport().GetVmpl() > 3, "the host asked for this report, not the machine")
	options.CheckRevocations = true
	err = snpverify.SnpAttestationContext(ctx, a, options)
	c.doubt(err != nil, fmt.Sprintf("AMD has not confirmed that its key is still good (%v)", err))
	return c, nil
}

func (v Verifier) tdx(ctx context.Context, r *api.Report) (c Claim, err error) {
	defer func() {
		if recover() != nil { // the parser trusts the lengths in a quote
			c, err = Claim{}, errors.New("it is malformed")
		}
	}()
	parsed, err := tdxabi.QuoteToProto(r.Report)
	if err != nil {
		return c, err
	}
	quote, ok := parsed.(*tdxproto.QuoteV4)
	if !ok {
		return c, errors.New("it is not of version 4")
	}
	if err := tdxverify.TdxQuote(quote, &tdxverify.Options{Now: v.Now}); err != nil {
		return c, err
	}
	body := quote.GetTdQuoteBody()
	c = Claim{Kind: "Intel TDX", Launch: fmt.Sprintf("%x", body.GetMrTd()), data: body.GetReportData()}
	c.doubt(body.GetTdAttributes()[0] != 0, debuggable)
	err = tdxverify.TdxQuote(quote, &tdxverify.Options{Now: v.Now, Getter: service{ctx, v.Client}, GetCollateral: true, CheckRevocations: true})
	c.doubt(err != nil, fmt.Sprintf("Intel has not confirmed that its key and its microcode are still good (%v)", err))
	return c, nil
}

// A service asks a maker once. The libraries' own would try for minutes.
type service struct {
	ctx    context.Context
	client *http.Client
}

func (s service) Get(url string) (header map[string][]string, body []byte, err error) {
	request, err := http.NewRequestWithContext(s.ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, nil, err
	}
	reply, err := s.client.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, nil, fmt.Errorf("%s answers %q", request.Host, reply.Status)
	}
	body, err = io.ReadAll(io.LimitReader(reply.Body, 4<<20))
	return reply.Header, body, err
}

type amdService struct{ service }

func (s amdService) Get(url string) ([]byte, error) {
	_, body, err := s.service.Get(url)
	return body, err
}
