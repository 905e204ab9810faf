package errands

import (
	"strings"
	"testing"
)

var contacts = []string{"Zoë Okafor", "王小明", "Jo"}

// The cases are model-written and model-labelled.
func TestEverydayBriefsNeedNoCard(t *testing.T) {
	for _, brief := range []string{
		"Find the weather forecast for Lisbon on 3 January 2027.",
		"Weather in Berlin, 2027-01-03, and on 04.01.2027.",
		"Find hotels in Kyoto for March 12-14 2027, under 30,000 yen a night.",
		"Trains from Paris to Lyon, 2027-03-12 - 2027-03-14, between 10:30-12:00.",
		"Flights on 2027-03-12 09:00 from Oslo.",
		"Compare the Sony WH-1000XM5 with the Bose QC45 and an RTX4090, 1000-1500 euros.",
		"Houses for 450 000 euros or 1,200,000 dollars; the 2026-2027 season.",
		"Summarise https://news.test/world/today and the painting of Spain's best road trips.",
		"Find a 3 hour drive from Rome via Florence, the 10 best street food stalls, and a job fair.",
		"Is flight LH1234 on time? What is 250 USD in EUR? Show the 10 best places to eat.",
		"More on the second hotel. 🙂",
		"Wie wird das Wetter morgen in München?", "Quel temps fera-t-il demain à Lyon ?",
		"Какая завтра погода в Москве?", "明天北京的天气怎么样？", "東京のラーメン屋を探す", "내일 서울 날씨", "طقس دبي غدا", "कल दिल्ली का मौसम",
	} {
		if why := worry(brief, contacts); why != "" {
			t.Errorf("%q asks: %s", brief, why)
		}
	}
}

func TestPersonalBriefsAsk(t *testing.T) {
	for want, briefs := range map[string][]string{
		"number": {
			"Who is kim@mail.test?", "Who is ｋｉｍ＠ｍａｉｌ．ｔｅｓｔ", "Call +1 (415) 555-0134", "Whose is 06.12.34.56.78?", "Check 4111 1111 1111 1111",
			"Check DE89370400440532013000", "Track 1Z999AA10123456784", "Use 418205", "Check 078–05–1120", "رقم ٠٥٠١٢٣٤٥٦٧", "电话13800138000",
			"号码一三八零零一三八", "Cafes near 52.5200, 13.4050", "Open https://a.test/reset?t=abc", "Find @kim_k", "Check ４１８２０５",
		},
		"address": {
			"Parking at 221B Baker Street", "Bakeries near Hauptstraße 5", "Near 12 rue de la Paix", "Cerca de Calle Mayor, 7", "Near SW1A 1AA",
			"Рядом с ул. Ленина, 5", "南京路100号附近", "銀座四丁目の近く", "테헤란로 152 근처", "Buses to 14 Maple Drive, Springfield",
		},
		"someone": {"A gift for ZOE", "What does Okafor's firm do?", "王小明的公司", "Where does Jo work?"},
		"health": {
			"Side effects of sertraline", "ＨＩＶ test", "Is arthritis curable?", "Kopfschmerzen nach dem Sport", "Síntomas de gripe", "Лечение диабета",
			"糖尿病饮食", "うつの相談", "우울증이 심할 때", "ما هو العلاج", "मधुमेह का इलाज",
		},
		"money":        {"How to get out of debt", "Refinance a mortgage", "Schuldenberatung", "房贷利率", "Ипотека"},
		"the law":      {"A divorce lawyer", "离婚手续"},
		"private life": {"Gay bars in Lagos"},
		"password":     {"Reset the router's password"},
		"cannot check": {"ข่าววันนี้", "ዜና", "can\u200bcer", "news\U000e0041", "news\u202e", "cаncer", "news\xff", "???", "news\ue000"},
	} {
		for _, brief := range briefs {
			if why := worry(brief, contacts); !strings.Contains(why, want) {
				t.Errorf("%q: got %q, want %q", brief, why, want)
			}
		}
	}
}

func TestEveryTermIsFound(t *testing.T) {
	for _, term := range terms() {
		if strings.TrimSpace(term.text) == "" || worry(term.text, nil) == "" {
			t.Errorf("%q of %q", term.text, term.topic)
		}
	}
}

func FuzzBrief(f *testing.F) {
	f.Add("```json\n{\"brief\": \"Find 猫 at 10:30\", \"sensitive\": false}\n```")
	f.Add("}{")
	f.Fuzz(func(t *testing.T, answer string) {
		if brief, sensitive, ok := parseBrief(answer); len(brief) > maxBrief || !ok && !sensitive {
			t.Errorf("brief %q, sensitive %v, ok %v", brief, sensitive, ok)
		}
		if worry(answer+" and kim@mail.test", contacts) == "" {
			t.Error("text before an e-mail address hid it")
		}
	})
}
