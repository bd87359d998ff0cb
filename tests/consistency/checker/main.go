// Checker reads a history of transactions and says whether it is strictly serializable.
//
// The history is a JSON array on standard input. The answer, on standard output, is "Ok", "Illegal",
// or "Unknown" if the search ran out of time. With a file name as its argument, the checker also
// draws a history that is not Ok, as a web page.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/anishathalye/porcupine"
)

const patience = 2 * time.Minute

func main() {
	var history []transaction
	decoder := json.NewDecoder(os.Stdin)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&history); err != nil {
		log.Fatalf("cannot read the history: %v", err)
	}
	operations := make([]porcupine.Operation, len(history))
	for index, each := range history {
		operations[index] = each.operation()
	}
	verdict, attempts := porcupine.CheckOperationsVerbose(model, operations, patience)
	if verdict != porcupine.Ok && len(os.Args) > 1 {
		if err := porcupine.VisualizePath(model, attempts, os.Args[1]); err != nil {
			log.Fatalf("cannot draw the history: %v", err)
		}
	}
	fmt.Println(verdict)
}
