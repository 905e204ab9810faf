// Package prompts plays a typical day. It counts the tokens of each loop, and
// puts every prompt to a real small model.
package prompts
