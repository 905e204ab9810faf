package instance

// Prompt returns prompts/NAME.md. It panics if that is not built in.
func Prompt(name string) string {
	text, err := Files.ReadFile("prompts/" + name + ".md")
	if err != nil {
		panic(err)
	}
	return string(text)
}
