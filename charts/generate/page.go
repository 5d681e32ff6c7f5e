package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
)

//go:embed values.md.in
var page []byte

func valuesPage(values []value) []byte {
	var table bytes.Buffer
	table.WriteString("| Value | Default | Meaning |\n|---|---|---|\n")
	writeRows(&table, "", values)
	return bytes.Replace(page, []byte("TABLE\n"), table.Bytes(), 1)
}

func writeRows(table *bytes.Buffer, prefix string, values []value) {
	for _, v := range values {
		if v.children != nil {
			writeRows(table, prefix+v.name+".", v.children)
			continue
		}
		encoded, _ := json.Marshal(v.standard) // It was decoded from YAML with string keys.
		standard := "`" + strings.NewReplacer(`,"`, `, "`, `":`, `": `).Replace(string(encoded)) + "`"
		if prefix+v.name == "faults" {
			standard = "all"
		}
		fmt.Fprintf(table, "| `%s%s` | %s | %s%s |\n", prefix, v.name, standard, v.description, bounds(v.schema))
	}
}

func bounds(schema keywords) string {
	choices, _ := schema["enum"].([]any)
	var quoted []string
	for _, choice := range choices {
		quoted = append(quoted, fmt.Sprintf("`%v`", choice))
	}
	switch {
	case quoted != nil:
		return " One of " + strings.Join(quoted, ", ") + "."
	case schema["maximum"] != nil:
		return fmt.Sprintf(" From %v to %v.", schema["minimum"], schema["maximum"])
	}
	return ""
}
