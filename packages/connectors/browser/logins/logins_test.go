package logins

import (
	"encoding/base32"
	"slices"
	"strings"
	"testing"
	"time"

	"bailey/packages/api"
)

func TestCodesOfRFC6238(t *testing.T) {
	key := func(n int) string {
		return base32.StdEncoding.EncodeToString([]byte(strings.Repeat("1234567890", 7)[:n]))
	}
	for totp, want := range map[string]string{
		strings.ToLower(key(20)):                                       "081804",
		"otpauth://totp/a?digits=8&secret=" + key(20):                  "07081804",
		"otpauth://totp/a?digits=8&algorithm=SHA256&secret=" + key(32): "68084774",
		"otpauth://totp/a?digits=8&algorithm=SHA512&secret=" + key(64): "25091201",
		"otpauth://totp/a?period=0&secret=" + key(20):                  "",
		"otpauth://hotp/a?secret=" + key(20):                           "",
		"steam://" + key(20):                                           "",
	} {
		if got, err := Code(totp, time.Unix(1111111109, 0)); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: %q, %v", totp, got, err)
		}
	}
}

var exports = map[string]string{
	"Chrome": "name,url,username,password,note\nshop,https://Shop.test:443/login?a,ann,\"p,\"\"w\",\napp,android://x@com.app/,ann,secret,\n",
	"Bitwarden": "\ufefffolder,favorite,type,name,notes,fields,reprompt,login_uri,login_username,login_password,login_totp\r\n" +
		",,login,shop,\"two\nlines\",,0,\"shop.test,https://b.test\",ann,\"p,\"\"w\",\r\n,,note,n,secret,,0,,,,\r\n",
	"1Password": "Title,Url,Username,Password,OTPAuth,Favorite,Archived,Tags,Notes\nshop,https://shop.test,ann,\"p,\"\"w\",,false,false,,\nold,https://shop.test,ann,secret,,false,true,,\n",
}

func TestExports(t *testing.T) {
	for name, export := range exports {
		got, skipped, err := Read([]byte(export))
		if want := []api.SiteLogin{{Site: "https://shop.test", User: "ann", Password: `p,"w`}}; err != nil || !slices.Equal(got, want) || len(skipped) != 1 || strings.Contains(skipped[0], "secret") {
			t.Errorf("%s: %v, %q, %v", name, got, skipped, err)
		}
	}
	for _, export := range []string{"", `{"items":[]}`, "url,username,password\na,b,\"cut"} {
		if _, _, err := Read([]byte(export)); err == nil {
			t.Errorf("%q was read", export)
		}
	}
}

func TestALoginIsForOneHTTPSOrigin(t *testing.T) {
	for _, site := range []string{"", "http://shop.test", "https://shop.test@evil.test", "https://*.shop.test", "https://shоp.test"} {
		if origin, err := Origin(site); err == nil {
			t.Errorf("%q is %q", site, origin)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, export := range exports {
		f.Add([]byte(export))
	}
	f.Fuzz(func(t *testing.T, export []byte) {
		logins, _, _ := Read(export)
		for _, l := range logins {
			if _, err := Check(l); err != nil {
				t.Errorf("%v: %v", l, err)
			}
		}
	})
}
