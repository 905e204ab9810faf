package reviews

import (
	"slices"
	"testing"

	"bailey/packages/api"
	"bailey/packages/llm"
	"bailey/packages/money"
)

func said(symptoms []symptom) (lines []string) {
	for _, s := range symptoms {
		lines = append(lines, s.Symptom+"|"+s.Cause)
	}
	return lines
}

func TestSpendingNearALimitIsASymptom(t *testing.T) {
	budget := func(c money.Currency, spent int64) api.Budget {
		return api.Budget{Budget: money.Budget{Currency: c, Month: 500_00}, SpentMonth: spent}
	}
	got := said(spending(api.Troubles{
		Budgets: []api.Budget{budget("EUR", 400_00), budget("USD", 399_99), {Budget: money.Budget{Currency: "GBP"}}},
		Tokens:  api.Tokens{Cap: 1000, Days: []api.TokenDay{{Date: "2027-03-01", Counted: 900, Loops: map[string]int{"briefs": 500, "ideas": 50}}, {Counted: 1000}}},
	}, "2027-03"))
	if !slices.Equal(got, []string{
		"The payments of the last 31 days come to 400.00 EUR, of a budget of 500.00 EUR.|`bailey money ledger` lists them, with who approved each.",
		"On 2027-03-01 the model used 900 tokens, of a cap of 1000.|The largest part, 500, went to the background loop briefs.",
	}) {
		t.Errorf("%q", got)
	}
}

func TestOnlyRepeatedErrorsAreASymptom(t *testing.T) {
	failed := func(role llm.Role, tool string, n int) []failure {
		return slices.Repeat([]failure{{Message: api.Message{Message: llm.Message{Role: role, Text: "No answer."}}, call: llm.ToolCall{Name: tool}}}, n)
	}
	got := said(failing(slices.Concat(failed(llm.Result, "shell", 2), failed(llm.Result, "read_file", 3), failed(llm.Assistant, "", 3))))
	if !slices.Equal(got, []string{`The tool "read_file" failed 3 times.|`, "3 turns ended without an answer.|The last one said: No answer."}) {
		t.Errorf("%q", got)
	}
}
