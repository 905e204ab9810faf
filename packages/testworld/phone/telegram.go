package phone

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

// The stand-ins' accounts.
const (
	TelegramToken = "123456:stand-in-for-a-bot-token"
	TelegramOwner = 7_000_000_001 // more than 32 bits, as IDs may have
)

// Telegram is the Bot API, for one bot.
type Telegram struct {
	screen[string]
	Patience time.Duration // of a long poll

	updates  []Object // those that no offset has confirmed
	update   int      // the last ID
	messages int
	arrived  chan struct{}
}

// NewTelegram returns one with no updates.
func NewTelegram(t testing.TB) *Telegram {
	return &Telegram{screen: screen[string]{T: t}, Patience: 10 * time.Second, update: 9000, arrived: make(chan struct{})}
}

// Write has a person write to the bot. The fields go over those of a private text message.
func (g *Telegram) Write(from int64, text string, fields Object) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.update, g.messages = g.update+1, g.messages+1
	m := Object{"message_id": g.messages, "from": Object{"id": from, "first_name": "Tester"}, "chat": Object{"id": from, "type": "private"}, "text": text}
	maps.Copy(m, fields)
	g.updates = append(g.updates, Object{"update_id": g.update, "message": m})
	close(g.arrived)
	g.arrived = make(chan struct{})
}

// QuietWeek has the next update numbered anew, and lower.
func (g *Telegram) QuietWeek() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.update = 10
}

// TelegramError is a refusal.
func TelegramError(code int, description string, retryAfter int) http.HandlerFunc {
	return Answer(code, Object{"ok": false, "error_code": code, "description": description, "parameters": Object{"retry_after": retryAfter}})
}

func result(v any) http.HandlerFunc { return Answer(http.StatusOK, Object{"ok": true, "result": v}) }

func (g *Telegram) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch method, _ := strings.CutPrefix(r.URL.Path, "/bot"+TelegramToken+"/"); method {
	case "getMe":
		result(Object{"id": 123456, "is_bot": true, "username": "stand_in_bot"})(w, r)
	case "getWebhookInfo":
		result(Object{"url": ""})(w, r)
	case "getUpdates":
		g.getUpdates(w, r)
	case "sendMessage":
		g.sendMessage(w, r)
	default:
		TelegramError(http.StatusUnauthorized, "Unauthorized: "+r.URL.Path, 0)(w, r)
	}
}

func (g *Telegram) getUpdates(w http.ResponseWriter, r *http.Request) {
	var in struct {
		Offset, Timeout int
		Allowed         []string `json:"allowed_updates"`
	}
	if err := decodeStrictly(r, &in); err != nil || in.Timeout <= 0 {
		g.T.Errorf("that is no long poll: %+v, %v", in, err)
	}
	pending := func() ([]Object, chan struct{}) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.updates = slices.DeleteFunc(g.updates, func(u Object) bool { id, _ := u["update_id"].(int); return id < in.Offset })
		return append([]Object{}, g.updates...), g.arrived
	}
	updates, arrived := pending()
	if len(updates) == 0 {
		select {
		case <-arrived:
			updates, _ = pending()
		case <-time.After(g.Patience):
		case <-r.Context().Done():
		}
	}
	result(updates)(w, r)
}

func (g *Telegram) sendMessage(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	var in struct {
		Chat    int64 `json:"chat_id"`
		Text    string
		Preview struct {
			Off bool `json:"is_disabled"`
		} `json:"link_preview_options"`
	}
	switch err := decodeStrictly(r, &in); {
	case err != nil || !in.Preview.Off || in.Chat != TelegramOwner:
		g.T.Errorf("a message with markup, a preview or another recipient: %+v, %v", in, err)
	case strings.TrimSpace(in.Text) == "":
		TelegramError(http.StatusBadRequest, "Bad Request: message text is empty", 0)(w, r)
	case len(utf16.Encode([]rune(in.Text))) > 4096:
		TelegramError(http.StatusBadRequest, "Bad Request: message is too long", 0)(w, r)
	case !g.failed(w, r):
		g.shown = append(g.shown, in.Text)
		result(Object{"message_id": len(g.shown)})(w, r)
	}
}
