package words

import (
	"strings"
	"sync"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

// Stem returns what the forms of a folded English word have in common.
func Stem(word string) string {
	if base, ok := baseForms()[word]; ok {
		word = base
	}
	if len(word) < 3 || !isASCII(word) {
		return word
	}
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}

// Filler reports whether a folded word is one of English's function words.
func Filler(word string) bool { return fillers()[word] }

// Set returns the words of a list that spaces divide. It is built on first use.
func Set(list string) func() map[string]bool {
	return sync.OnceValue(func() map[string]bool {
		set := map[string]bool{}
		for word := range strings.FieldsSeq(list) {
			set[word] = true
		}
		return set
	})
}

var fillers = Set(`a about after all also am an and any are as at be because been before being both but by can could
	d did do does doing during each for from had has have having he her hers herself him himself his how i if in into is
	it its itself just ll m me might my myself of on or our ours over re s she should so some such t than that the their
	theirs them themselves then there these they this those through to too us ve very was we were what when where which
	while who whom whose why will with would you your yours`)

var baseForms = sync.OnceValue(func() map[string]string {
	base := map[string]string{}
	for forms := range strings.FieldsSeq(irregular) {
		first, others, _ := strings.Cut(forms, "/")
		for form := range strings.SplitSeq(others, "/") {
			base[form] = first
		}
	}
	return base
})

// irregular lists the forms, and the everyday short forms, that no rule about
// endings brings together.
const irregular = `become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught
	choose/chose/chosen come/came draw/drew/drawn drink/drank/drunk drive/drove/driven eat/ate/eaten fall/fell/fallen
	feed/fed feel/felt fight/fought find/found fly/flew/flown forget/forgot/forgotten get/got/gotten give/gave/given
	go/went/gone/goes grow/grew/grown hang/hung hear/heard hide/hid/hidden hold/held keep/kept know/knew/known lead/led
	learn/learnt lend/lent lose/lost make/made mean/meant meet/met pay/paid ride/rode/ridden run/ran say/said see/saw/seen
	seek/sought sell/sold send/sent shoot/shot show/shown sing/sang/sung sit/sat sleep/slept speak/spoke/spoken
	spend/spent stand/stood steal/stole/stolen swim/swam take/took/taken teach/taught tell/told think/thought
	throw/threw/thrown understand/understood wake/woke/woken wear/wore/worn win/won write/wrote/written
	child/children/kid/kids mother/mom/mum father/dad grandmother/grandma grandfather/grandpa
	favorite/favourite/fave/fav photo/pic/pics/picture/pictures foot/feet man/men mouse/mice person/people tooth/teeth wife/wives woman/women`
