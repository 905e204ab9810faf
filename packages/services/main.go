// Command services holds every confined service, so that they share one copy
// of their code in memory. The launcher runs it with a service's name.
package main

import (
	"log"
	"net"
	"os"

	"bailey/packages/connectors/backup"
	"bailey/packages/connectors/browser"
	"bailey/packages/connectors/calendar"
	"bailey/packages/connectors/mail"
	"bailey/packages/connectors/mcp"
	"bailey/packages/connectors/messenger"
	"bailey/packages/connectors/model"
	"bailey/packages/connectors/push"
	"bailey/packages/connectors/search"
	"bailey/packages/connectors/wallet"
	"bailey/packages/gateway"
	"bailey/packages/ipc"
	"bailey/packages/sentinel"
	"bailey/packages/store"
	"bailey/packages/vault"
)

// mains has a line for each service in machine.Launched.
var mains = map[string]func(net.Listener) error{
	"gateway":  gateway.Main,
	"sentinel": sentinel.Main,
	"store":    store.Main,
	"wallet":   wallet.Main,
	"vault":    vault.Main,
	"backup":   backup.Main,
	"mcp":      mcp.Main,
	"calendar": calendar.Main,
	"mail":     mail.Main,
	"browser":  browser.Main,
	"model":    model.Main,
	"push":     push.Main,
	"telegram": messenger.TelegramMain,
	"whatsapp": messenger.WhatsAppMain,
	"search":   search.Main,
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 || mains[os.Args[1]] == nil {
		log.Fatal("usage: services NAME")
	}
	l, err := ipc.Inherited()
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(mains[os.Args[1]](l))
}
