//! The whole engine, without a window or a graphics card.

use bevy::app::PluginsState;
use bevy::camera::RenderTarget;
use bevy::log::LogPlugin;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::render_resource::TextureFormat;
use bevy::render::renderer::{RenderAdapter, RenderAdapterInfo, RenderInstance, RenderQueue};
use bevy::render::settings::RenderCreation;
use bevy::tasks::block_on;
use bevy::window::ExitCondition;

/// An app with Bevy's default plugins and those that `add` adds, whose camera draws into an image.
/// The renderer extracts, prepares and queues as ever, on wgpu's backend that then draws nothing.
pub fn app(add: impl FnOnce(&mut App)) -> App {
    let render = RenderPlugin {
        render_creation: blind_device(),
        synchronous_pipeline_compilation: true,
        ..default()
    };
    let window =
        WindowPlugin { primary_window: None, exit_condition: ExitCondition::DontExit, ..default() };
    let mut app = App::new();
    app.add_plugins(DefaultPlugins.set(render).set(window).disable::<LogPlugin>());
    add(&mut app);
    while app.plugins_state() == PluginsState::Adding {
        std::thread::yield_now();
    }
    app.finish();
    app.cleanup();
    let screen = Image::new_target_texture(640, 360, TextureFormat::Rgba8UnormSrgb, None);
    let screen = app.world_mut().resource_mut::<Assets<Image>>().add(screen);
    app.world_mut().spawn((Camera2d, RenderTarget::Image(screen.into())));
    app
}

fn blind_device() -> RenderCreation {
    let mut wanted = wgpu::InstanceDescriptor::new_without_display_handle();
    wanted.backends = wgpu::Backends::NOOP;
    wanted.backend_options.noop.enable = true;
    let instance = wgpu::Instance::new(wanted);
    let adapter = block_on(instance.request_adapter(&default())).expect("it needs no hardware");
    let (device, queue) = block_on(adapter.request_device(&default())).expect("it has no limits");
    RenderCreation::manual(
        device.into(),
        RenderQueue::new(queue),
        RenderAdapterInfo::new(adapter.get_info()),
        RenderAdapter::new(adapter),
        RenderInstance::new(instance),
    )
}
