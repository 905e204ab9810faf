package api

import "bailey/packages/ipc"

// The mail connector's calls. A result that is a string is written for the model.
var (
	MailConnect = NewConnect[MailSetting]("mail")

	MailSearch     = ipc.NewCall[MailQuery, string]("mail", "search")
	MailRead       = ipc.NewCall[MailReading, string]("mail", "read")
	MailAttachment = ipc.NewCall[MailPart, MailFile]("mail", "attachment") // fails with CodeUnfiltered
	MailList       = ipc.NewCall[string, MailingList]("mail", "list")      // takes a message's ID

	// Effects.
	MailUnfiltered = ipc.NewCall[MailPart, MailFile]("mail", "unfiltered")
	MailSend       = ipc.NewCall[Mail, string]("mail", "send")
	MailDraft      = ipc.NewCall[Mail, string]("mail", "draft")
	MailChange     = ipc.NewCall[MailChanging, string]("mail", "change")
)

// CodeUnfiltered means that the code filter cannot read an attachment, so only MailUnfiltered gives it.
const CodeUnfiltered = "unfiltered"

// MaxMailFiles bounds the bytes of all the files in a Mail.
const MaxMailFiles = 18 << 20

// A MailSetting says where an account is.
type MailSetting struct {
	Address   string     `json:"address"`
	Sender    string     `json:"sender,omitempty"` // the name that recipients see
	User      string     `json:"user"`
	IMAP      MailServer `json:"imap"`
	SMTP      MailServer `json:"smtp,omitzero"`        // none for an account that is only read
	FilesSent bool       `json:"files_sent,omitempty"` // the server puts sent mail in Sent by itself
}

// A MailServer is always spoken to in TLS.
type MailServer struct {
	Host     string `json:"host"` // HOST:PORT
	StartTLS bool   `json:"starttls,omitempty"`
}

// A MailQuery finds the newest messages that meet all its conditions.
type MailQuery struct {
	Account string `json:"account,omitempty"` // all, if empty
	Folder  string `json:"folder,omitempty"`  // a name or a role; the inbox, if empty
	Words   string `json:"words,omitempty"`
	From    string `json:"from,omitempty"`
	To      string `json:"to,omitempty"`
	Subject string `json:"subject,omitempty"`
	Since   string `json:"since,omitempty"` // 2006-01-02
	Before  string `json:"before,omitempty"`
	Unread  bool   `json:"unread,omitempty"`
	After   string `json:"after,omitempty"` // the last ID of the page before
}

// A MailReading names a message by its ID: ACCOUNT/FOLDER/UIDVALIDITY.UID.
type MailReading struct {
	ID     string `json:"id"`
	Thread bool   `json:"thread,omitempty"`
	Offset int    `json:"offset,omitempty"` // in its text
}

// A MailPart names an attachment, from 1.
type MailPart struct {
	ID     string `json:"id"`
	Number int    `json:"number"`
}

// A MailFile is an attachment.
type MailFile struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// A MailingList says how to leave the list that a message came from.
type MailingList struct {
	OneClick string `json:"one_click,omitempty"` // takes the POST of RFC 8058
	Mail     *Mail  `json:"mail,omitempty"`
}

// A Mail is a message to send or to keep as a draft.
type Mail struct {
	Account string     `json:"account,omitempty"`
	Answers string     `json:"answers,omitempty"` // the ID of a message, which gives the defaults of Account, To and Subject
	To      []string   `json:"to,omitempty"`
	Cc      []string   `json:"cc,omitempty"`
	Bcc     []string   `json:"bcc,omitempty"`
	Subject string     `json:"subject,omitempty"`
	Text    string     `json:"text"`
	Files   []MailFile `json:"files,omitempty"`
}

// A MailChanging changes messages of one folder.
type MailChanging struct {
	IDs    []string `json:"ids"`
	Action string   `json:"action"` // move, trash, read or unread
	Folder string   `json:"folder,omitempty"`
}
