//! Carries a W3C trace context from an enqueue to its handler, so that both are in one trace.
//!
//! `cargo run --example trace_context`

use std::collections::HashMap;

use opentelemetry::{
    propagation::TextMapPropagator,
    trace::{TraceContextExt, TraceId, TracerProvider},
};
use opentelemetry_sdk::{propagation::TraceContextPropagator, trace::SdkTracerProvider};
use taskwheel::prelude::*;
use tracing::{Instrument, Span, info_span};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::prelude::*;

/// Puts the current span's `traceparent` and `tracestate` in the task's metadata.
fn traced(task: NewTask) -> NewTask {
    let mut headers = HashMap::new();
    TraceContextPropagator::new().inject_context(&Span::current().context(), &mut headers);
    headers
        .into_iter()
        .fold(task, |task, (name, value)| task.metadata(name, value))
}

/// Runs each handler in a span whose parent is the span that enqueued its task.
struct ContinueTrace;

#[async_trait]
impl Middleware for ContinueTrace {
    async fn around(&self, task: &TaskContext, next: Next<'_>) -> Result<(), TaskError> {
        let headers: HashMap<_, _> = task.metadata().clone().into_iter().collect();
        let span = info_span!("process", otel.kind = "consumer", kind = task.kind());
        // This fails only where tracing is turned off, which must not fail the task.
        let _ = span.set_parent(TraceContextPropagator::new().extract(&headers));
        next.run().instrument(span).await
    }
}

fn current_trace() -> TraceId {
    Span::current().context().span().span_context().trace_id()
}

#[tokio::main]
async fn main() -> Result<(), taskwheel::Error> {
    // A service would give the provider an exporter here.
    let provider = SdkTracerProvider::builder().build();
    let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("shop"));
    tracing_subscriber::registry().with(layer).init();

    let store = MemoryStore::new();
    let (task, trace) =
        info_span!("sign up").in_scope(|| (traced(NewTask::new("greet", "Ada")), current_trace()));
    let id = store.enqueue(task).await?.id();
    println!("enqueued in trace {trace}");

    let greet = handler_fn("greet", |task: Task<String>| async move {
        Ok(task.set_output(current_trace().to_string())?)
    });
    Consumer::new(store.clone())
        .middleware(ContinueTrace)
        .handler(greet)
        .run_until_idle()
        .await?;

    let handled_in: String = store.find_task(id).await?.decode_output()?;
    println!("handled  in trace {handled_in}");
    assert!(trace != TraceId::INVALID && handled_in == trace.to_string());
    Ok(())
}
