function [v, info, each] = volume(varargin)
%RIDGE.VOLUME Volume and mass properties of a mesh.
%   v = ridge.volume(T, P) gives the volume of the solid within the triangles T, whose n x 3 indices
%   are rows of the points P. A shell within another is a cavity, whichever way it is wound. If the
%   mesh is open or wound both ways, or its bodies overlap, v is NaN, with the warning
%   ridge:noVolume unless info is asked for.
%   v = ridge.volume(S) takes a triangulation, or a struct with faces and vertices.
%   v = ridge.volume(C) takes corners: n x 9, or n x 3 x 3 as triangle, corner and axis.
%
%   [v, info, each] = ridge.volume(...) also gives a struct with the fields triangles, closed,
%   oriented, boundary_edges, miswound_edges, area, bounds, volume, mass, centroid, inertia,
%   signed_sum, welded_vertices and bodies, and the volume of the tetrahedron that each triangle
%   forms with the origin. info.bodies(i).overlaps is the index of another body, or 0.
%
%   If T is n x 4, its rows are tetrahedra, as from delaunay. Then v is the sum of their absolute
%   volumes, and info has only signed_sum and absolute_sum.
%
%   ridge.volume(..., NAME, VALUE) takes these options:
%     'Scale'     What a unit of the mesh is in the results' unit. The default is 1.
%     'EachAs'    'signed' (the default), 'absolute' or 'determinant'.
%   and for triangles:
%     'Density'   The mass of a volume of 1, after scaling. The default is 1.
%     'Origin'    [x y z], for each and signed_sum.
%     'Weld'      First join vertices that are at most this far apart.
%     'Reorient'  true first repairs triangles that are wound against their neighbours.
%     'Signed'    true sums the triangles as they are wound, in one pass, and finds no bodies.
%
%   Example:
%     P = [0 0 0; 1 0 0; 0 1 0; 0 0 1];
%     [v, info] = ridge.volume([1 3 2; 1 2 4; 2 3 4; 1 4 3], P, 'Density', 7850);
%
%   See also RIDGE.CONFIGURE.
[T, P, pairs] = read_mesh(varargin);
P = ridge.internal.as_array('P', P, 3);
if ~isfloat(P)
    P = double(P);
end
if size(T, 2) == 4
    options = ridge.internal.read_options(pairs, {'Scale', 'EachAs'});
    if nargout > 2
        [info, each] = ridge.internal.ridgeline('tetrahedra', options, T, P);
    else
        info = ridge.internal.ridgeline('tetrahedra', options, T, P);
    end
    v = info.absolute_sum;
    return
end

options = ridge.internal.read_options(pairs, ...
    {'Scale', 'EachAs', 'Density', 'Origin', 'Weld', 'Reorient', 'Signed'});
welded = 0;
if ~isempty(options.Weld) || ~(isempty(options.Reorient) || isequal(options.Reorient, false))
    [P, welded] = ridge.internal.ridgeline('repair', options, T, P);
    T = {};
end
if nargout > 2
    [~, each] = ridge.internal.ridgeline('tetrahedra', options, T, P);
end
info = ridge.internal.ridgeline('measure', options, T, P);
info.welded_vertices = info.welded_vertices + welded;
v = info.volume;
if nargout < 2 && ~(info.closed && info.oriented)
    warning('ridge:noVolume', ['the mesh has no volume: %d edges are open and %d are ' ...
            'miswound; ''Weld'' or ''Reorient'' may mend it'], ...
            info.boundary_edges, info.miswound_edges);
elseif nargout < 2 && isnan(v)
    warning('ridge:noVolume', ['the mesh has no volume: its bodies overlap or coincide; ' ...
            'info.bodies has the volume of each']);
end
end

% T is {} if P holds corners.
function [T, P, rest] = read_mesh(given)
if isempty(given)
    error('ridge:argument', 'the usage is ridge.volume(T, P, NAME, VALUE, ...)');
end
mesh = given{1};
rest = given(2:end);
if isa(mesh, 'triangulation')
    [T, P] = deal(mesh.ConnectivityList, mesh.Points);
elseif isstruct(mesh)
    [T, P] = deal(field_of(mesh, 'faces'), field_of(mesh, 'vertices'));
    if size(T, 2) > 3
        error('ridge:argument', 'the faces have %d corners; split them into triangles', size(T, 2));
    end
elseif ~isempty(rest) && isnumeric(rest{1})
    [T, P, rest] = deal(mesh, rest{1}, rest(2:end));
else
    [T, P] = deal({}, mesh);
    return
end
T = ridge.internal.as_array('T', T, 2);
end

% isosurface writes the names in lower case, and patch with a capital.
function value = field_of(mesh, name)
names = fieldnames(mesh);
found = find(strcmpi(names, name), 1);
if isempty(found) || ~isscalar(mesh)
    error('ridge:argument', 'the mesh must be one struct with the fields faces and vertices');
end
value = mesh.(names{found});
end
