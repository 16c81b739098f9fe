package shop;

import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

@RestController
public class Checkout {
    private final Receipts receipts;

    Checkout(Receipts receipts) {
        this.receipts = receipts;
    }

    @PostMapping("/orders/{order}/receipt")
    void requestReceipt(@PathVariable("order") long order) {
        receipts.issue(order);
    }
}
