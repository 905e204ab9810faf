package tools

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestDigestOverlooksClocksButNoNews(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.Copy(w, strings.NewReader("Harbour news. "+r.URL.Path[1:]))
	}))
	defer site.Close()
	for pair, same := range map[[2]string]bool{
		{"9:59:58 AM", "1:00:03 PM"}:                                         true,
		{"Posted 59 minutes ago", "Posted an hour ago"}:                      true,
		{"Updated: Friday, 1 January 2027 at 9:15", "Updated: Feb 2, 2027"}:  true,
		{"Generated 2027-01-01T23:59:59Z", "Generated 2027-01-02T00:00:04Z"}: true,
		{"当前时间：2027年1月1日 09:15", "当前时间：2027年1月2日 10:15"}:                     true,
		{"The ferry leaves at 9:15", "The ferry leaves at 9:45"}:             false,
		{"Regatta: 2027-05-01 19:00:00", "Regatta: 2027-05-08 19:00:00"}:     false,
		{"Updated 1.2.3", "Updated 1.2.4"}:                                   false,
		{"Updated 9:15: 3 berths", "Updated 9:16: 2 berths"}:                 false,
	} {
		var out strings.Builder
		err := Digest(t.Context(), site.Client(), strings.NewReader(site.URL+"/"+pair[0]+"\n"+site.URL+"/"+pair[1]), &out)
		if got := strings.Fields(out.String()); err != nil || len(got) != 2 || (got[0] == got[1]) != same {
			t.Errorf("%q: %q, %v", pair, got, err)
		}
	}
}
