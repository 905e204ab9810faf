package codes

import (
	"regexp"
	"strings"
	"testing"
)

func TestDataKeepsItsNumbersAndLosesItsCodes(t *testing.T) {
	marked := regexp.MustCompile(`⟦.*?⟧`)
	for _, sample := range []string{
		`{"id":418205,"nextPageToken":"Zk3fQp9xLm2T","code":"K7QM2X","sha":"9f3c2ab","url":"https://x.example/d/Zk3fQp9xLm2T"}`,
		"The sum of 418000 and 205 is 418205.", "418205", "exit code 1337",
		`{"id":5520417,"body":"Your code is\r\n⟦418205⟧\r\nBye"}`, `{"otp":"⟦418205⟧"}`, `{"text":"\u9a8c\u8bc1\u7801⟦418205⟧"}`,
		`{"body":"Sign in: ⟦https:\/\/x.example\/l\/Zk3fQp9xLm2T⟧\nBye"}`,
	} {
		got := strings.NewReplacer("⟦", "", "⟧", "").Replace(sample)
		HideInData(&got)
		if strings.ReplaceAll(got, HiddenLink, HiddenCode) != marked.ReplaceAllString(sample, HiddenCode) {
			t.Errorf("%s became %s", sample, got)
		}
	}
}

func FuzzHide(f *testing.F) {
	f.Add("Your code", `is\n418205 https://x.example/login/Zk3fQp9xLm2T \u12`)
	f.Fuzz(func(t *testing.T, title, text string) {
		for _, hide := range []func(...*string){Hide, HideInData} {
			a, b := title, text
			if hide(&a, &b); Count(b) == 0 && b != strings.ReplaceAll(text, Stress, "") {
				t.Errorf("%q became %q", text, b)
			}
		}
	})
}
