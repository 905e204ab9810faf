package api

import (
	"time"

	"bailey/packages/ipc"
	"bailey/packages/job"
	"bailey/packages/label"
	"bailey/packages/money"
)

// The browser connector's calls about money.
var (
	// Pay passes an order through the money gate. It waits for the owner where a
	// card is needed, and fails with CodeRefused. An answer is good for one order
	// of that total at that origin: never call it again by yourself.
	Pay = ipc.NewCall[Order, Paid]("sentinel", "money.pay")
	// PayCancel takes a Paid.ID whose order was not placed. It cancels the card and frees the budget.
	PayCancel = ipc.NewCall[string, ipc.None]("sentinel", "money.cancel")
)

// An Order is a checkout that is ready to be placed.
type Order struct {
	Job       job.Info  `json:"job"`
	Labels    label.Set `json:"labels"`
	Origin    string    `json:"origin"` // of the top page, as the browser knows it: https://shop.example
	Total     string    `json:"total"`  // as the shop states it: "$1,234.50"
	Currency  string    `json:"currency"`
	SavedCard bool      `json:"saved_card,omitempty"` // the shop already holds a way to pay
	Goal      string    `json:"goal,omitempty"`       // the ID of the goal that it is for; never the model's word
	Details   string    `json:"details,omitempty"`    // the page's words, up to 32 KiB; the card shows them

	Screenshot []byte `json:"screenshot,omitempty"` // see Card
}

// Paid lets one order be placed, until Expires.
type Paid struct {
	ID      string       `json:"id"`
	Origin  string       `json:"origin"` // the only one at whose checkout Card may be entered
	Amount  money.Amount `json:"amount"`
	Expires time.Time    `json:"expires"`
	Card    *PaymentCard `json:"card,omitempty"` // none for a saved card
}

// A PaymentCard is a secret: it goes into no job of the agent's, no prompt and no log.
type PaymentCard struct {
	Number   string  `json:"number"`
	CVC      string  `json:"cvc"`
	ExpMonth int     `json:"exp_month"`
	ExpYear  int     `json:"exp_year"`
	Name     string  `json:"name"`
	Billing  Address `json:"billing"`
}

// String keeps the number out of whatever prints the card.
func (PaymentCard) String() string { return "(a payment card)" }

// An Address is a cardholder's.
type Address struct {
	Line1      string `json:"line1"`
	Line2      string `json:"line2"`
	City       string `json:"city"`
	State      string `json:"state"`
	PostalCode string `json:"postal_code"`
	Country    string `json:"country"`
}

// The owner's calls about money.
var (
	MoneyCheck       = ipc.NewCall[SupposedPayment, MoneyVerdict]("sentinel", "money.check") // a dry run
	MoneyBudgets     = ipc.NewCall[ipc.None, []Budget]("sentinel", "money.budgets")
	MoneyBudgetSet   = ipc.NewCall[BudgetChange, ipc.None]("sentinel", "money.budgets.set")
	MoneyPayees      = ipc.NewCall[ipc.None, []string]("sentinel", "money.payees")
	MoneyPayeeAdd    = ipc.NewCall[string, string]("sentinel", "money.payees.add")
	MoneyPayeeRemove = ipc.NewCall[string, string]("sentinel", "money.payees.remove")
	MoneyLedger      = ipc.NewStream[ipc.None, money.Line]("sentinel", "money.ledger") // oldest first
	MoneyReconcile   = ipc.NewCall[ipc.None, ipc.None]("sentinel", "money.reconcile")  // asks the issuer now
)

// A SupposedPayment is one to decide, and not to make.
type SupposedPayment struct {
	Amount    string `json:"amount"`
	Currency  string `json:"currency"`
	Payee     string `json:"payee"`
	Goal      string `json:"goal,omitempty"`
	SavedCard bool   `json:"saved_card,omitempty"`
}

// A MoneyVerdict is what would become of a payment.
type MoneyVerdict struct {
	Verdict string       `json:"verdict"` // allow, ask or deny
	Reason  string       `json:"reason"`
	Amount  money.Amount `json:"amount"`
	Payee   string       `json:"payee"`
}

// A Budget is the limits in one currency, and what counts against them now.
type Budget struct {
	money.Budget
	SpentDay   int64 `json:"spent_day"`
	SpentMonth int64 `json:"spent_month"`
}

// A BudgetChange has amounts as people type them. An empty one stays as it is.
type BudgetChange struct {
	Currency string `json:"currency"`
	Payment  string `json:"payment,omitempty"`
	Day      string `json:"day,omitempty"`
	Month    string `json:"month,omitempty"`
	Goal     string `json:"goal,omitempty"`
	Confirm  string `json:"confirm,omitempty"`
	Remove   bool   `json:"remove,omitempty"`
}

// WalletConnect connects an issuer. The account's name is its currency, in lower case.
var WalletConnect = NewConnect[WalletSetting]("wallet")

// A WalletSetting says where cards come from.
type WalletSetting struct {
	URL        string `json:"url"`
	Cardholder string `json:"cardholder,omitempty"` // if empty, the issuer's only active one

	Link bool `json:"link,omitempty"` // Stripe Link, which takes an OAuth sign-in, in the place of Stripe Issuing
	Test bool `json:"test,omitempty"` // ask Link for test cards, which charge nothing
}

// Calls that Sentinel alone makes of the wallet.
var (
	WalletIssue     = ipc.NewCall[WalletCard, string]("wallet", "issue")              // makes a card that is not yet active, and returns its ID
	WalletActivate  = ipc.NewCall[WalletCard, PaymentCard]("wallet", "activate")      // and gives out its number; Link first asks the owner
	WalletStatement = ipc.NewCall[WalletCard, money.Statement]("wallet", "statement") // cancels it first, if asked to
)

// A WalletCard names a payment's card.
type WalletCard struct {
	Payment string       `json:"payment"`
	Payee   string       `json:"payee,omitempty"` // for WalletIssue
	Amount  money.Amount `json:"amount"`
	Card    string       `json:"card,omitempty"` // the issuer's ID, once it is known
	Cancel  bool         `json:"cancel,omitempty"`
}
