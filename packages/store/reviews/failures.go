package reviews

import (
	"context"
	"database/sql"
	"encoding/json"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/llm"
	"bailey/packages/store/chats"
	"bailey/packages/store/db"
	"bailey/packages/store/items"
	"bailey/packages/store/routine"
)

// maxTasks bounds what one review reads.
const maxTasks = 100

// A failure is a tool's result with an error, or the notice of a turn that ended without an answer.
type failure struct {
	api.Message
	call  llm.ToolCall // of a result
	skill string       // the last that its turn had loaded
}

const visible = ` id NOT IN (SELECT message FROM withheld) AND task NOT IN (SELECT task FROM turns WHERE stopped) `

// failures returns those since a mark, and the last message that there is.
func (v *Reviewer) failures(ctx context.Context, mark string) (all []failure, upto int64, err error) {
	err = v.DB.Read(ctx, func(tx *sql.Tx) error {
		after, err := items.Mark[int64](tx, mark)
		if err == nil {
			err = tx.QueryRow(`SELECT coalesce(max(id), 0) FROM messages`).Scan(&upto)
		}
		if err != nil {
			return err
		}
		tasks, err := db.Column[string](tx, `SELECT task FROM messages WHERE id > ? AND task != '' AND nullif(rest, '') ->> 'failed' AND`+visible+
			`GROUP BY task ORDER BY max(id) DESC LIMIT ?`, after, maxTasks)
		if err != nil {
			return err
		}
		calls, loaded := map[string]llm.ToolCall{}, map[string]string{} // by task and call; by task
		return chats.Each(tx, func(m api.Message) error {
			for _, call := range m.Calls {
				calls[m.Task+call.ID] = llm.ToolCall{Name: call.Name, Arguments: clip.Line(call.Arguments, 250)}
			}
			var skill struct{ Name string }
			switch call := calls[m.Task+m.CallID]; {
			case m.Failed && m.ID > after && m.Role == llm.Result:
				m.Text = clip.Middle(m.Text, 320) // the error is at its end
				all = append(all, failure{m, call, loaded[m.Task]})
			case m.Failed && m.ID > after:
				all = append(all, failure{Message: m})
			case !m.Failed && m.Role == llm.Result && call.Name == "load_skill" && json.Unmarshal([]byte(call.Arguments), &skill) == nil:
				loaded[m.Task] = skill.Name
			}
			return nil
		}, `WHERE task != '' AND task IN (SELECT value FROM json_each(?)) AND`+visible+`ORDER BY id`, db.List(tasks))
	})
	return all, upto, err
}

func examples(group []failure) (entries []routine.Entry) {
	for _, f := range newest(group) {
		f.Text = f.call.Name + " " + f.call.Arguments + " gave: " + f.Text
		entries = append(entries, routine.Said(f.Message))
	}
	return entries
}
