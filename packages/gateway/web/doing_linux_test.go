package web_test

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/serviceworker"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"bailey/packages/api"
	"bailey/packages/connectors/calendar/calendartest"
	"bailey/packages/ipc"
	"bailey/packages/testworld"
	"bailey/packages/testworld/tab"
)

// chores are done on the real appliance, one after another. After the page, a
// step is a control to press, NAME=TEXT to type, or +TEXT or -TEXT to see or not.
func chores(calendar string) [][]string {
	return [][]string{
		{"goals", "New goal", "title=Learn to swim", "budget=150\r", "+$0.00 of $150.00", "Edit", "state=Paused", "Save", "+Paused", "Edit", "Remove", "Remove", "-Learn to swim"},
		{"feed/topics", "Follow a topic", "brief=Tide tables", "Follow", "+Tide tables", "Unfollow", "-Tide tables"},
		{"memory", "Add a fact", "text=Keeps bees.", "Save", "Keeps bees.", "+Your words"},
		{"identity", "Character", "text=Be brief.", "Save", "-SOUL.md", "Add a skill", "text=---\nname: brew\ndescription: Makes tea.\n---\nBoil.", "Save", "+Makes tea."},
		{"schedules", "Add", "text=Pay the rent", "at=01312099" + kb.Tab + "0900A", "every=Every month", "Save", "Pay the rent", "+9:00", "Close", "Pay the rent", "Pause", "+Paused"},
		{"schedules", "When it may write to you", "per_day=3\r", "+Up to 3 a day"},
		{"permissions", "Add", "name=notes", "host=api.notes.test", "value=sk-5f2c9a71d3e8b604\r", "notes", "+Placeholder", "-sk-5f2c", "Remove", "Remove", "-api.notes.test"},
		{"money/budgets", "Edit", "month=1,234.50\r", "+$0.00 of $1,234.50", "Add", "payee=books.test\r", "+books.test", "Remove", "-books.test"},
		{"money/tokens", "Change the daily cap", "cap=1234567", "share=30\r", "+0 of 1,234,567"},
		{"connections", "Add", "site=shop.test", "user=ann", "password=correct-horse\r", "+https://shop.test", "Remove", "Remove", "-https://shop.test"},
		{"connections", "Calendar and contacts", "user=" + calendartest.User, "password=" + calendartest.Password, "server=" + calendar + "\r", calendartest.User, "Disconnect", "Disconnect", "+No account yet"},
	}
}

func (v *tour) forms() {
	for _, chore := range chores(calendartest.Start(v, "dav.test").URL) {
		v.visit(chore[0])
		for _, step := range chore[1:] {
			switch name, text, typed := strings.Cut(step, "="); {
			case typed:
				v.Type("[name="+name+"]", text)
			case step[0] == '+':
				v.Sees("main, dialog", step[1:])
			case step[0] == '-':
				v.Misses("main, dialog", step[1:])
			default:
				v.Press(step)
			}
		}
	}
	v.uploadTwiceAndSave()
}

func (v *tour) uploadTwiceAndSave() {
	file, downloads := filepath.Join(v.TempDir(), "a.txt"), v.TempDir()
	tab.Call(v.Tab, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: downloads})
	for _, name := range []string{"a.txt", "a (2).txt"} {
		v.visit("library")
		if err := os.WriteFile(file, []byte(name), 0o600); err != nil {
			v.Fatal(err)
		}
		v.Do(chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{file}))
		v.Press(name)
		v.Press("Save to this device")
		testworld.Eventually(v, name+" is saved", func() bool {
			saved, _ := os.ReadFile(filepath.Join(downloads, name)) // it is not there at once
			return string(saved) == name
		})
	}
}

// hears waits until the last call that a sample answered had an argument.
func (v *tour) hears(call ipc.Endpoint, argument string) {
	v.Helper()
	testworld.Eventually(v, call.Path()+" gets "+argument, func() bool {
		got, _ := v.asked.Load(call.Path())
		return got == argument+"\n"
	})
}

func (v *tour) takeOver() {
	v.use(life(plain))
	v.visit("browser")
	v.hears(api.BrowserWatch.Endpoint, `{"id":"1","take_over":false}`)
	v.Press("Take over")
	v.hears(api.BrowserWatch.Endpoint, `{"id":"1","take_over":true}`)
	v.Until(`document.querySelector(".screen[tabindex]")?.naturalWidth`)
	tab.Eval[bool](v.Tab, `(screen => screen.onclick({offsetX: screen.clientWidth / 2, offsetY: screen.clientHeight / 4}))(document.querySelector(".screen")), true`)
	v.hears(api.BrowserInput.Endpoint, `{"id":"1","kind":"click","x":640,"y":225}`)
	v.Type("[name=text]", "418205\r")
	v.hears(api.BrowserInput.Endpoint, `{"id":"1","kind":"text","text":"418205"}`)
	v.Press("Hand back")
	v.hears(api.BrowserWatch.Endpoint, `{"id":"1","take_over":false}`)
}

func (v *tour) push() {
	tab.Call(v.Tab, browser.SetPermission, browser.SetPermissionParams{Permission: &browser.PermissionDescriptor{Name: "notifications"}, Setting: "granted"})
	tab.Call(v.Tab, serviceworker.Enable, cdp.Empty{})
	tab.Eval[bool](v.Tab, `navigator.serviceWorker.ready.then(() => true)`)
	tab.Call(v.Tab, serviceworker.DeliverPushMessage, serviceworker.DeliverPushMessageParams{
		Origin: v.address, RegistrationID: "0", Data: `{"kind":"message","chat":"main","text":"The bins go out tonight."}`, // the profile's first registration
	})
	testworld.Eventually(v, "the push is shown", func() bool {
		return tab.Eval[string](v.Tab, `navigator.serviceWorker.ready.then(r => r.getNotifications()).then(all => all.map(n => n.title + ": " + n.body).join())`) == "New message: The bins go out tonight."
	})
}
