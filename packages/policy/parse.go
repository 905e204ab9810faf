package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/schema"
	"github.com/cedar-policy/cedar-go/x/exp/schema/validate"

	"bailey/packages/action"
	"bailey/packages/label"
)

// MaxSize bounds the text of a policy.
const MaxSize = 64 << 10

const schemaText = `
entity Job;
entity Host { host: String, port: Long, via: String };
action read, write, send, pay appliesTo {
	principal: Job, resource: Host,
	context: { source: String, private: Bool, untrusted: Bool, method: String, stream: Bool, credential: Bool }
};`

var validator = sync.OnceValues(func() (*validate.Validator, error) {
	var s schema.Schema
	if err := s.UnmarshalCedar([]byte(schemaText)); err != nil {
		return nil, err
	}
	resolved, err := s.Resolve()
	return validate.New(resolved), err
})

// Parse reads a policy, and refuses one with a rule that could not do what it seems to.
func Parse(text string) (*Policy, error) {
	if len(text) > MaxSize {
		return nil, fmt.Errorf("the policy is over %d KiB: shorten it", MaxSize>>10)
	}
	rules, err := cedar.NewPolicyListFromBytes("policy", []byte(text))
	if err != nil {
		return nil, fmt.Errorf("the policy is not Cedar: %w", err)
	}
	p := &Policy{rules: cedar.PolicyMap{}, cached: map[facts]Ruling{}}
	for i, rule := range rules {
		id := fmt.Sprint(i + 1)
		if err := check(id, rule); err != nil {
			return nil, fmt.Errorf("the rule on line %d: %w", rule.Position().Line, err)
		}
		p.rules[cedar.PolicyID(id)] = rule
	}
	return p, nil
}

func check(id string, rule *cedar.Policy) error {
	if rule.Effect() == cedar.Permit {
		return errors.New("rules can only tighten, so `permit` has no effect: use `forbid`, or answer a card with `--for always`")
	}
	for name := range rule.Annotations() {
		if name != "ask" && name != "reason" && name != "id" {
			return fmt.Errorf("@%s means nothing here: use @ask or @reason", name)
		}
	}
	v, err := validator()
	if err != nil {
		return err
	}
	tree := (*ast.Policy)(rule.AST())
	return errors.Join(v.Policy(id, tree), checkSpelling(tree))
}

// checkSpelling finds comparisons with a word that no action can have. Such a
// rule is well typed, and would never apply.
func checkSpelling(rule *ast.Policy) (err error) {
	note := func(name string, value cedar.Value) {
		if uid, ok := value.(cedar.EntityUID); ok {
			name, value = string(uid.Type), uid.ID
		}
		if word, ok := value.(cedar.String); ok {
			err = errors.Join(err, misspelt(name, string(word)))
		}
	}
	for _, scope := range []ast.IsScopeNode{rule.Principal, rule.Resource} {
		if eq, ok := scope.(ast.ScopeTypeEq); ok {
			note("", eq.Entity)
		}
	}
	for _, condition := range rule.Conditions {
		ast.Inspect(ast.NewNode(condition.Body), func(n ast.IsNode) bool {
			eq, _ := n.(ast.NodeTypeEquals)
			field, _ := eq.Left.(ast.NodeTypeAccess)
			literal, _ := eq.Right.(ast.NodeValue)
			note(string(field.Value), literal.Value)
			return true
		})
	}
	return err
}

func misspelt(name, word string) error {
	var known []string
	switch name {
	case "Job":
		known = []string{"agent", "errand", "tool", "exec"}
	case "via":
		known = []string{"http", "https", "tcp", "connector", "brief", "change"}
	case "method":
		known = []string{strings.ToUpper(word)}
	case "source":
		if word == "" || strings.HasPrefix(word, "account:") {
			return nil
		}
		known = append(label.All.Private().Names(nil), "account:HOST")
	case "Host", "host":
		target, err := action.ParseTarget(word, 0)
		if err != nil {
			return fmt.Errorf("%q is not a host: write a bare name, or use `like` for a pattern", word)
		}
		known = []string{target.Host}
	}
	if known == nil || slices.Contains(known, word) {
		return nil
	}
	return fmt.Errorf("%s is never %q: write %s", name, word, strings.Join(known, " or "))
}
