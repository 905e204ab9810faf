package web_test

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"time"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/llm"
	"bailey/packages/money"
)

// samples holds, by its path, a call's made-up result or a stream's events.
type samples map[string]any

// events are those of a stream. One that is open does not end after them.
type events struct {
	all  []any
	open bool
}

func answer[In, Out any](s samples, call ipc.Call[In, Out], out Out) { s[call.Path()] = out }

func emit[In, Event any](s samples, stream ipc.Stream[In, Event], open bool, all ...Event) {
	e := events{open: open}
	for _, event := range all {
		e.all = append(e.all, event)
	}
	s[stream.Path()] = e
}

func ago(hours float64) time.Time { return time.Now().Add(-time.Duration(hours * float64(time.Hour))) }

func euros(cents int64) money.Amount { return money.Amount{Minor: cents, Currency: "EUR"} }

// checkout sketches a shop's page.
func checkout() []byte {
	page := image.NewGray(image.Rect(0, 0, 1280, 900))
	for i, box := range []image.Rectangle{page.Rect, image.Rect(0, 0, 1280, 90), image.Rect(80, 180, 760, 760), image.Rect(840, 660, 1200, 760)} {
		draw.Draw(page, box, image.NewUniform(color.Gray{Y: []uint8{255, 60, 230, 90}[i]}), image.Point{}, draw.Src)
	}
	var b bytes.Buffer
	_ = jpeg.Encode(&b, page, nil) // a buffer takes all
	return b.Bytes()
}

// machine answers the one call that a native appliance lacks.
func machine() samples {
	s := samples{}
	answer(s, api.MachineStatus, api.Machine{Version: "37b9ef7ed6f7", Released: ago(200), Uptime: 90_000, Memory: api.Space{Used: 340e6, Total: 1e9},
		Disk: []api.Space{{Used: 2e9, Total: 32e9}, {Name: "files", Used: 6e8, Total: 8e9}}, Services: []api.ServiceStatus{{Name: "store", Running: true, Memory: 4e7}}})
	return s
}

// life is a made-up owner's month. Each text that a model or a stranger could have written passes through w.
func life(w func(string) string) samples {
	s := machine()
	s.chats(w)
	s.work(w)
	s.settings(w)
	s.money(w)
	return s
}

func (s samples) chats(w func(string) string) {
	answer(s, api.PersonaGet, api.Persona{Name: w("Pip"), Picture: 1})
	answer(s, api.ModelGet, api.Model{API: "openai", URL: "https://models.example/v1", Name: "example-large", Transcription: "example-ear"})
	answer(s, api.ChatsList, []api.Chat{{ID: "main", Kind: api.ChatMain, Last: ago(1)},
		{ID: "a", Kind: api.ChatSide, Title: w("Weekend in Porto"), Last: ago(5)}, {ID: "b", Kind: api.ChatSide, Title: w("Tax return"), Last: ago(90)}})
	history := []api.Message{
		{Message: llm.Message{Role: llm.Assistant, Text: w("The bins go out tonight.")}, Notice: true, Unprompted: api.ToldReminder},
		{Message: llm.Message{Role: llm.User, Text: "Which of these hotels is closest to the station? Then ask them about a cot."}, Files: []string{w("shortlist.pdf")}},
		{Message: llm.Message{Role: llm.Assistant, Calls: []llm.ToolCall{{ID: "1", Name: "read_document", Arguments: w(`{"path":"/files/shortlist.pdf"}`)}, {ID: "2", Name: "look_up", Arguments: "{}"}}}},
		{Message: llm.Message{Role: llm.Result, CallID: "1", Text: w("Three hotels.")}},
		{Message: llm.Message{Role: llm.Assistant, Text: w("**Casa Exemplo** is the closest, and the cheapest too.\n\n| Hotel | Walk | A night |\n|---|---|---|\n" +
			"| Casa Exemplo | 4 min | €92 |\n| Sample Inn | 12 min | €108 |\n\nThe prices are from [their booking page](https://hotels.example/porto). I have drafted the mail for you to approve.")}},
	}
	for i := range history {
		history[i].ID, history[i].Time = int64(i+1), ago(0.1)
	}
	answer(s, api.ChatHistory, history)
	emit(s, api.ChatWatch, true, api.ChatEvent{State: &api.ChatState{}})
	fact := api.Fact{ID: 7, Text: w("Allergic to walnuts."), Origin: api.FromOwner, Quote: w("I am allergic to walnuts."), From: ago(300)}
	said := api.MemoryHit{Kind: "message", Text: w("I am allergic to walnuts."), Chat: w("Main chat"), ChatID: "main", Message: 2, Time: ago(300)}
	answer(s, api.MemoryFacts, []api.Fact{fact, {ID: 6, Text: w("Prefers trains to planes."), Origin: api.FromAgent, From: ago(400)},
		{ID: 5, Text: w("The dentist moved to Sample Street."), Origin: api.FromUntrusted, Person: w("Dr Example"), From: ago(500)}})
	answer(s, api.MemorySearch, []api.MemoryHit{{Kind: "fact", Text: fact.Text, Fact: &fact}, said, {Kind: "file", Text: w("No walnuts in the cake."), File: w("/files/recipes.md")}})
	answer(s, api.MemoryExplain, api.FactHistory{Fact: fact, Sources: []api.MemoryHit{said}})
	answer(s, api.MemoryPeople, []api.Person{{Name: w("Dr Example"), Facts: 3}, {Name: w("The neighbours"), NoPage: true}})
	answer(s, api.MemoryRead, api.MemoryFile{Text: w("# Dr Example\n- The family's dentist.\n  - Closed on *Mondays*.")})
	answer(s, api.ForgetPlan, api.Plan{Found: api.Tally{"fact": 1, "message": 2}, Entries: []api.PlanEntry{{What: "fact", Text: fact.Text}}})
	answer(s, api.ForgetReceipts, []api.Receipt{{Time: ago(50), Done: true, Erased: api.Tally{"message": 4}}})
}

func (s samples) work(w func(string) string) {
	cited := []api.Source{{Kind: "page", Time: ago(30), Text: w("The riverside path opens in March."), URL: w("https://news.example/path"), Untrusted: true}}
	answer(s, api.FeedTopics, []api.FeedTopic{{Title: w("Cycling"), Brief: w("New cycle routes around Lisbon"), Last: ago(3)}})
	answer(s, api.Feed, []api.Edition{{Time: ago(3), Stories: []api.Story{
		{Topic: w("Cycling"), Headline: w("A riverside path opens in March"), Text: w("It links the old town with the coast, with 14 km away from traffic."), Sources: cited},
		{Topic: w("Trains"), Headline: w("Cheaper weekend fares to Porto"), Text: w("Booked a week ahead, a return costs a third less until Easter."), Sources: cited}}}})
	answer(s, api.Ideas, []api.Idea{{State: api.IdeaOpen, Title: w("Find the subscriptions that you no longer use"), Get: w("A table of what renews, with the price of each."),
		Limits: w("Cancel anything, or write to anyone."), DoneWhen: w("Each charge of the last year is listed."), Why: w("You mentioned two surprise renewals."), Sources: cited},
		{State: api.IdeaMet, Title: w("A packing list for Porto"), Check: w("The list covers all three days."), Chat: "a"}})
	answer(s, api.Goals, []api.Goal{{Title: w("Run 10 km by June"), Detail: w("Three runs a week, none before 7."), State: api.GoalActive, Chat: "a", Budget: new(euros(15000)), Spent: []money.Amount{euros(6400)},
		Progress: []api.GoalProgress{{Time: ago(9), Text: w("You reached 5 km on Sunday, a week ahead of the plan."), Next: w("Put next week's three runs in your calendar."), Step: "1/2", Sources: cited}}},
		{Title: w("File the tax return"), State: api.GoalDone, Chat: "b"}})
	answer(s, api.Library, []api.LibraryEntry{{File: api.File{Name: w("/workspace/Porto plan.md"), Size: 4200, Time: ago(1)}, From: "agent", Kind: "document"},
		{File: api.File{Name: w("/workspace/renewals.csv"), Size: 900, Time: ago(1)}, From: "agent", Kind: "table"}, {File: api.File{Name: w("boiler.jpg"), Size: 2_400_000, Time: ago(80)}, From: "owner", Kind: "picture"}})
	run := api.ScheduleRun{Time: ago(20), State: api.RunDone, Result: w("Nothing urgent came.")}
	answer(s, api.SchedulesOverview, []api.Schedule{{SchedulePlan: api.SchedulePlan{Title: w("Morning briefing"), Task: w("Sum up the new mail.")}, State: api.ScheduleActive, When: "every day at 08:00", Next: ago(-20), Last: &run},
		{SchedulePlan: api.SchedulePlan{Title: w("Kettle price"), Script: w("print(1)")}, State: api.SchedulePaused, When: "every 6 hours"}})
	answer(s, api.ScheduleRuns, []api.ScheduleRun{run})
	answer(s, api.Upcoming, []api.Planned{{Time: ago(-20), Title: w("Morning briefing")}, {Time: ago(-50), Title: w("Call the dentist")}})
	answer(s, api.NewsWaiting, []api.News{{Title: w("Parcel"), Text: w("It comes on Tuesday.")}})
	answer(s, api.Findings, []api.Finding{{State: api.FindingOpen, Time: ago(8), Symptom: w("You denied 4 requests to ads.example"), Cause: w("A page loads it."), Remedy: w("Block it."), Sources: cited}})
	answer(s, api.BrowserList, []api.OpenBrowser{{ID: 1, Title: w("Order the steel kettle at shop.example"), Site: "https://shop.example"}})
	answer(s, api.BrowserInput, ipc.None{})
	answer(s, api.CardAnswer, ipc.None{})
	emit(s, api.BrowserWatch, true, api.Screen{JPEG: checkout(), URL: w("https://shop.example/checkout")})
}

func (s samples) settings(w func(string) string) {
	record := func(event string, class action.Class, to, summary string) api.AuditRecord {
		return api.AuditRecord{Time: ago(2), Event: event, Class: class, Destination: w(to), Summary: w(summary), Request: "Find a hotel in Porto", Content: w("text"), Labels: []string{"mail"}}
	}
	read := record("allowed", action.Read, "hotels.example", "GET /porto")
	emit(s, api.AuditTail, false, record("refused", action.Write, "ads.example", "POST /track"), read, read, record("allowed", action.Send, "model", "chat"), record("approved", action.Send, "mail", "Mail to desk@hotels.example"))
	answer(s, api.Grants, []api.Grant{{Class: action.Read, Destination: w("api.weather.example"), Sources: []string{"chat", "calendar"}, For: api.Always}})
	answer(s, api.Sites, []action.Site{{Target: action.Target{Host: "nas.local", Port: 443}}})
	answer(s, api.SecretList, []api.Secret{{Name: "notes", Target: action.Target{Host: "api.notes.example", Port: 443}}})
	answer(s, api.Connections, []api.Connection{{Kind: "mail", Name: "me@mail.example"}, {Kind: "calendar", Name: "family", ReadOnly: true}, {Kind: "telegram", Name: "owner"}, {Kind: "mcp", Name: "notes"}})
	answer(s, api.MCPServers, []api.MCPServer{{Name: "notes"}})
	answer(s, api.MCPInspect, []api.MCPTool{{Name: w("find"), Description: w("Finds a note."), Schema: w("{}")}})
	answer(s, api.LoginsList, []api.SiteLogin{{Site: "https://shop.example", User: "me@mail.example"}})
	answer(s, api.Devices, []api.Device{{Name: "Chrome on Linux", Added: ago(700), Current: true}, {Name: w("Safari on iPhone"), Added: ago(600), Seen: ago(3), Passkeys: []string{"https://home.example"}}})
	answer(s, api.BackupStatus, api.Backups{Buckets: []api.BucketStatus{{Bucket: api.Bucket{URL: "https://s3.example/bailey"}, Kept: []api.KeptBackup{{Time: ago(7), Size: 84e6}, {Time: ago(31), Size: 83e6}}}}})
	answer(s, api.Addresses, []api.AppAddress{{URL: "https://home.example", Worked: ago(3)}})
}

func (s samples) money(w func(string) string) {
	var ledger []money.Line
	for i, cents := range []int64{1250, 6400, 899, 2300, 1575, 3900} {
		for _, kind := range []money.Kind{money.Reserve, money.Charge, money.Release} {
			ledger = append(ledger, money.Line{Payee: w([]string{"books.example", "shop.example"}[i%2]), Time: ago(float64(5-i) * 110), Kind: kind, Payment: string(rune('a' + i)), Amount: euros(cents), ApprovedBy: "owner, on card x"})
		}
	}
	emit(s, api.MoneyLedger, false, ledger...)
	answer(s, api.MoneyBudgets, []api.Budget{{Budget: money.Budget{Currency: "EUR", Payment: 10000, Day: 20000, Month: 50000}, SpentDay: 3900, SpentMonth: 16324}})
	answer(s, api.MoneyPayees, []string{"books.example"})
	usage := api.Tokens{Cap: 2_000_000, Share: 20, Today: api.TokenDay{Date: ago(0).Format(time.DateOnly), Counted: 310_000}}
	for day := 1; day < 25; day++ {
		usage.Days = append(usage.Days, api.TokenDay{Date: ago(float64(24 * day)).Format(time.DateOnly), Counted: day * 7 % 11 * 60_000})
	}
	answer(s, api.ModelUsage, usage)
}

func cards(w func(string) string) map[string]api.Card {
	return map[string]api.Card{
		"mail": {ID: "1", Kind: "agent", Class: action.Send, Via: action.Connector, Destination: w("mail to desk@hotels.example"), Summary: w("Send “A cot for 12 March”"), Sources: []string{"chat", "files"},
			Content: w("To: desk@hotels.example\nSubject: A cot for 12 March\n\nHello, do you have a cot for a two-year-old?"), Size: 97, Reason: "it can send or change something",
			Lifetimes: []api.Lifetime{api.Once, api.ForTask, api.Always}, Waiting: 1},
		"payment": {ID: "2", Kind: "browser", Title: w("Order the steel kettle"), Request: "Buy that kettle", Class: action.Pay, Via: action.Connector, Destination: w("39.00 EUR to shop.example"),
			Summary: w("Pay 39.00 EUR"), Screenshot: checkout(), Reason: w("this payee is new"), Warnings: []string{"The job has read words that are not yours, which may have misled it."},
			Lifetimes: []api.Lifetime{api.Once}, Purpose: w("Pays for the kettle."), Waiting: 1},
	}
}
