package api

import "bailey/packages/ipc"

// Calls about skills.
var (
	Skills      = ipc.NewCall[ipc.None, []Skill]("store", "skills") // by name
	SkillAdd    = ipc.NewCall[string, Skill]("store", "skills.add") // takes a SKILL.md; replaces a skill of the same name
	SkillRemove = ipc.NewCall[string, ipc.None]("store", "skills.remove")
)

// MaxSkill is the size of the largest SKILL.md. A tool's result holds it whole.
const MaxSkill = 30 << 10

// A Skill is instructions that the agent loads when it needs them.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	From        string `json:"from"` // "bailey", "owner" or "agent"
	Text        string `json:"text"` // the whole SKILL.md
}
