package table

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// What banks call things. Headings and labels are as slug writes them.
var (
	debitHeadings = strings.Fields(`debit debits debit_amount amount_debit withdrawal withdrawals withdrawal_amt withdrawal_amount paid_out money_out out outflow
		soll belastung lastschrift ausgang ausgaben cargo cargos debe debito addebiti uscite dare af debet uttag 支出 借方 出金`)
	creditHeadings = strings.Fields(`credit credits credit_amount amount_credit deposit deposits deposit_amt deposit_amount paid_in money_in in inflow
		haben gutschrift eingang einnahmen abono abonos haber credito accrediti entrate avere bij kredit insattning 收入 贷方 入金`)
	amountHeadings = strings.Fields(`amount transaction_amount value betrag umsatz montant importe monto importo bedrag valor belopp kwota 金额 交易金额 金額 сумма`)
	dateHeadings   = strings.Fields(`date datum fecha data buchungstag 日期`)

	// totals begin a row that sums up, if it has no date.
	totals = strings.Fields(`total totals subtotal sub_total grand_total sum summe gesamt gesamtsumme zwischensumme totale totaal somme suma
		balance saldo solde kontostand 合计 总计 合計 итого`)
	// balances begin such a row even if it has one.
	balances = strings.Fields(`opening_balance closing_balance beginning_balance ending_balance previous_balance starting_balance
		balance_brought_forward balance_carried_forward balance_forward anfangssaldo endsaldo schlusssaldo alter_kontostand neuer_kontostand
		ancien_solde nouveau_solde solde_initial solde_final saldo_inicial saldo_final saldo_anterior saldo_iniziale saldo_finale beginsaldo eindsaldo`)

	sides = map[string]int{
		"d": -1, "dr": -1, "db": -1, "debit": -1, "dbit": -1, "s": -1, "soll": -1, "af": -1, "debet": -1, "支出": -1,
		"c": 1, "cr": 1, "credit": 1, "crdt": 1, "h": 1, "haben": 1, "bij": 1, "收入": 1,
	}
	blanks        = []string{"", "-", "--", "–", "—", "n/a", "N/A", "NA", "#N/A", "null", "NULL", "None", "NaN"}
	currencyWords = strings.Fields("kr zł kč ft lei fr sfr rs rp rm tl руб грн лв 元 円 원 euro")
	weekdays      = map[string]bool{
		"mon": true, "tue": true, "wed": true, "thu": true, "fri": true, "sat": true, "sun": true, "de": true,
		"monday": true, "tuesday": true, "wednesday": true, "thursday": true, "friday": true, "saturday": true, "sunday": true,
	}
	months = [12]string{
		" january januar januari janvier enero gennaio janeiro jänner", " february februar februari février febrero febbraio fevereiro",
		" march märz mrz mars marzo março maart mrt", " april avril abril aprile", " may mai mayo maggio maio mei",
		" june juni juin junio giugno junho", " july juli juillet julio luglio julho", " august août agosto augustus",
		" september septembre septiembre settembre setembro", " october oktober octobre octubre ottobre outubro",
		" november novembre noviembre novembro", " december dezember décembre diciembre dicembre dezembro",
	}
)

// slug makes a name of text that SQL takes without quotes: "Débit (€)" becomes debit.
func slug(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case 0x300 <= r && r <= 0x36f: // an accent
			return -1
		case unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r):
			return unicode.ToLower(r)
		}
		return ' '
	}, norm.NFD.String(text))
	return norm.NFC.String(strings.Join(strings.Fields(text), "_"))
}

// begins reports whether name is one of words, or one of them and more words.
func begins(name string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		rest, ok := strings.CutPrefix(name, word)
		return ok && (rest == "" || rest[0] == '_')
	})
}

// headed reports whether name is one of headings, perhaps with a currency.
func headed(name string, headings []string) bool {
	if i := strings.LastIndexByte(name, '_'); i > 0 && (isCurrency(strings.ToUpper(name[i+1:])) || name[i+1:] == "euros") {
		name = strings.TrimSuffix(name[:i], "_in")
	}
	return slices.Contains(headings, name)
}
