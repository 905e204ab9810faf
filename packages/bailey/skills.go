package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/ipc"
	"bailey/packages/plain"
)

func init() {
	skills := &cobra.Command{Use: "skills", Short: "List the agent's skills", Args: cobra.NoArgs, RunE: listSkills}
	skills.AddCommand(
		&cobra.Command{Use: "list", Short: "List the agent's skills", Args: cobra.NoArgs, RunE: listSkills},
		&cobra.Command{Use: "show NAME", Short: "Print a skill's SKILL.md", Args: cobra.ExactArgs(1), RunE: showSkill},
		&cobra.Command{Use: "add PATH", Short: "Add or replace a skill, from a SKILL.md or its folder", Args: cobra.ExactArgs(1), RunE: addSkill},
		&cobra.Command{Use: "remove NAME", Short: "Remove a skill", Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := call(cmd, api.SkillRemove, args[0]); err != nil {
				return err
			}
			return done(api.Skill{Name: args[0]}, "Removed the skill %s.", args[0])
		}})
	root.AddCommand(skills)
}

func listSkills(cmd *cobra.Command, _ []string) error {
	all, err := call(cmd, api.Skills, ipc.None{})
	if err != nil {
		return err
	}
	return table(all, "There are no skills: add one with `bailey skills add`.", []string{"NAME", "FROM", "DESCRIPTION"}, func(s api.Skill) []string {
		return []string{s.Name, s.From, clip.Line(s.Description, 100)}
	})
}

func showSkill(cmd *cobra.Command, args []string) error {
	all, err := call(cmd, api.Skills, ipc.None{})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(all, func(s api.Skill) bool { return s.Name == args[0] })
	if i < 0 {
		return fmt.Errorf("there is no skill %q: `bailey skills` lists them", args[0])
	}
	return show(all[i], func() { fmt.Print(visible(all[i].Text)) })
}

func addSkill(cmd *cobra.Command, args []string) error {
	path, note := args[0], ""
	if entries, err := os.ReadDir(path); err == nil {
		if path = filepath.Join(path, "SKILL.md"); len(entries) > 1 {
			note = " The folder's other files were not added: upload those that it needs with `bailey files put`."
		}
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, 4*api.MaxSkill)) // the appliance refuses what is too long
	if err != nil {
		return err
	}
	skill, err := call(cmd, api.SkillAdd, plain.Text(data))
	if err != nil {
		return err
	}
	return done(skill, "Added the skill %s.%s", skill.Name, note)
}
