// Package documents measures the cell's program that reads documents.
package documents
