use crate::{TASKS, check};

fn check_kotlin(text: &str) {
    check(&[TASKS, ("Code.kt", text)]);
}

#[test]
fn scope_functions_change_the_receiver() {
    check_kotlin(
        "
        @Service
        open class Orders(@Lazy private val self: Orders, private val context: ApplicationContext) {
            private val looked by lazy { context.getBean(Orders::class.java) }
            private val made = Tasks()

            @Async
            open fun ship(id: String, express: Boolean = false) {}

            fun run(id: String, ids: List<String>) {
                ship(id) // => self-invocation
                ship(express = true, id = id) // => self-invocation
                ids.forEach(::ship) // => self-invocation
                id.let { ship(it) } // => self-invocation
                StringBuilder().apply { ship(id) } // => self-invocation
                self.apply { this@Orders.ship(id) } // => self-invocation
                self.apply { ship(id) }
                with(self) { this.ship(id) }
                self.let { it.ship(id) }
                looked.ship(id)
                made.send(id) // => not-a-bean
                Tasks().also { it.send(id) } // => not-a-bean
            }
        }

        fun Orders.extension() {
            ship(\"a\")
        }",
    );
}

#[test]
fn futures_are_followed() {
    check_kotlin(
        "
        @Service
        open class Books(private val tasks: Tasks, private val context: ApplicationContext) {
            fun drop(id: String?, ids: List<String>) {
                tasks.fetch(id) // => unread-future
                val unused = tasks.fetch(id) // => unread-future
                ids.forEach { tasks.fetch(it) } // => unread-future
                id?.let { tasks.fetch(it) } // => unread-future
                context.getBean<Tasks>().fetch(id) // => unread-future
                val shown = tasks.fetch(id)
                println(\"$shown\")
            }

            fun pass(id: String?) = id?.let { tasks.fetch(it) }

            fun choose(kind: Int) = when (kind) {
                1 -> tasks.fetch(null)
                else -> try { tasks.fetch(null) } catch (e: Exception) { tasks.fetch(null) }
            }

            fun local(all: List<Tasks>) {
                val future = tasks.fetch(null)
                fun read() = future.join()
                for (each in all) each.fetch(null) // => unread-future
                val (one, two) = tasks.fetch(null) to tasks.fetch(null)
            }

            suspend fun suspends() = tasks.fetch(null).await()

            @Async
            open fun bind(ids: List<String>) {
                ids.map { tasks.fetch(it) }.forEach { it.join() } // => waits-on-own-pool
                val some = ids.map { tasks.fetch(it) } // => waits-on-own-pool
                for (each in some) each.get()
                val all = ids.map(tasks::fetch) // => waits-on-own-pool
                CompletableFuture.allOf(*all.toTypedArray()).join()
            }

            @Async
            open fun returns() = tasks.fetch(null) // => waits-on-own-pool
        }",
    );
}

#[test]
fn transactions_are_followed() {
    check_kotlin(
        "
        data class Placed(val id: String)

        @Service
        open class Orders(val tasks: Tasks, val template: TransactionTemplate, val events: ApplicationEventPublisher) {
            @Transactional
            open fun place(id: String?) {
                id?.let { tasks.send(it) } // => async-in-transaction
                events.publishEvent(Placed(\"a\")) // => async-in-transaction
                register(object : TransactionSynchronization {
                    override fun afterCommit() {
                        tasks.send(id)
                    }
                })
                thread { tasks.send(id) }
            }

            @Transactional(readOnly = true)
            open fun show() = tasks.query(null).get() // => waits-in-transaction

            private fun <T> inTransaction(attempts: Int = 1, work: () -> T) = template.execute { work() }

            fun wrapped() = inTransaction { tasks.send(null) } // => async-in-transaction

            fun manual() {
                template.execute { tasks.send(null) } // => async-in-transaction
            }

            @Async
            @EventListener
            open fun on(event: Placed) { // => context-lost
                println(SecurityContextHolder.getContext().authentication)
            }
        }",
    );
}

#[test]
fn a_parameter_or_local_function_hides_a_member() {
    let code = "\n@Service\nopen class Jobs {
        @Async open fun send() {}
        fun retry(send: () -> Unit) { send() }
        fun local() {
            fun send() {}
            send()
        }
        fun flagged(send: Boolean) { send() } // => self-invocation
    }";
    crate::check(&[("Jobs.kt", code)]);
}
