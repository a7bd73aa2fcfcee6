package main

func Example() {
	main()
	// Output:
	// placed order-7
	// charged 1200 cents for order-7
	// sent the receipt for order-7 with charge ch_1
}
