//! MySQL's and MariaDB's limit on the size of a statement.

use taskwheel::{Error, prelude::*};

use crate::{
    rig::OwnServer,
    support::{Server, sql},
};

mod batches_fit_a_small_max_allowed_packet {
    on_server! { mysql, own_server_test!(batches_fit_a_small_max_allowed_packet) }
    on_server! { mariadb, own_server_test!(batches_fit_a_small_max_allowed_packet) }
}

async fn batches_fit_a_small_max_allowed_packet(server: Server) {
    let own = OwnServer::start(server).await;
    let administrator = taskwheel::connect(own.url()).await.unwrap();
    let with_packet = async |bytes: usize| {
        sql(
            &administrator,
            &format!("SET GLOBAL max_allowed_packet = {bytes}"),
        )
        .await;
        AnyStore::open(own.url()).await
    };
    let text = |bytes| "x".repeat(bytes);

    let store = with_packet(4 << 20).await.unwrap();
    let by_payload = NewTask::new("other", text(4180));
    let by_metadata = NewTask::new("other", ()).metadata("note", "\n".repeat(3000));
    for task in [by_payload, by_metadata] {
        assert_eq!(
            store.enqueue_all(vec![task; 1000]).await.unwrap().len(),
            1000
        );
    }

    let store = with_packet(1 << 20).await.unwrap();
    store
        .enqueue_all(vec![NewTask::new("job", ()); 200])
        .await
        .unwrap();
    let handler = handler_fn("job", move |task: Task<()>| async move {
        Ok(task.set_output((task.id(), text(60_000)))?)
    });
    let consumer = Consumer::new(store.clone()).handler(handler);
    assert_eq!(consumer.run_until_idle().await.unwrap().succeeded, 200);
    let error = store
        .enqueue(NewTask::new("job", text((1 << 20) - 2)))
        .await
        .unwrap_err();
    assert!(error.to_string().contains("max_allowed_packet"), "{error}");

    let refused = with_packet(1 << 16).await.unwrap_err();
    assert!(
        matches!(&refused, Error::Setup(why) if why.contains("max_allowed_packet")),
        "{refused}"
    );
}
